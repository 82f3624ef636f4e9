#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend_test.h"

namespace bevops::testing {
namespace {

struct Cloud {
  Tensor points;
  std::vector<int64_t> scenes;
};

template <class Real>
std::vector<double> naive(const Cloud& x, const Cloud& y, int64_t query,
                          const RadiusOptions& options) {
  const int64_t dimensions = x.points.view().shape[1];
  std::vector<std::pair<Real, int64_t>> near;
  for (int64_t i = 0; i < std::ssize(x.scenes); ++i) {
    Real sum = 0;
    for (int64_t axis = 0; axis < dimensions; ++axis) {
      const Real step = static_cast<Real>(x.points[(i * dimensions) + axis]) -
                        static_cast<Real>(y.points[(query * dimensions) + axis]);
      sum += step * step;
    }
    if (x.scenes[i] == y.scenes[query] &&
        sum < static_cast<Real>(options.r) * static_cast<Real>(options.r)) {
      near.emplace_back(options.keep == Keep::kNearest ? sum : 0, i);
    }
  }
  std::ranges::sort(near);
  near.resize(std::min(std::ssize(near), options.max_num_neighbors.value_or(INT64_MAX)));
  std::vector<double> indices(near.size());
  std::ranges::transform(near, indices.begin(), [](const auto& pair) { return pair.second; });
  std::ranges::sort(indices);
  return indices;
}

template <class Run>
void expect_brute_force(Run run, const Cloud& x, const Cloud& y, const RadiusOptions& options,
                        const Scenes& scenes) {
  std::vector<double> edges;
  std::vector<double> neighbors;
  std::vector<double> padded;
  std::vector<double> counts;
  const bool wide =
      x.points.view().dtype == DType::kFloat64 || y.points.view().dtype == DType::kFloat64;
  for (int64_t query = 0; query < std::ssize(y.scenes); ++query) {
    std::vector<double> near = (wide ? naive<double> : naive<float>)(x, y, query, options);
    edges.insert(edges.end(), near.size(), static_cast<double>(query));
    neighbors.insert(neighbors.end(), near.begin(), near.end());
    counts.push_back(static_cast<double>(near.size()));
    near.resize(options.max_num_neighbors.value_or(0), -1);
    padded.insert(padded.end(), near.begin(), near.end());
  }
  edges.insert(edges.end(), neighbors.begin(), neighbors.end());
  EXPECT_TRUE(is_close(run(radius_call(x.points, y.points, options, scenes))[0], edges));
  if (!options.max_num_neighbors) return;
  const std::vector<Array> fixed = run(radius_padded_call(x.points, y.points, options, scenes));
  EXPECT_TRUE(is_close(fixed[0], padded));
  EXPECT_TRUE(is_close(fixed[1], counts));
}

// Lattices have duplicates, ties and pairs exactly at the radius; the rest have odd points.
double coordinate(Random& random, bool on_lattice) {
  if (on_lattice) return static_cast<double>(random.integer(0, 9)) / 2;
  if (random.integer(0, 100) == 0)
    return random.pick<double>({NAN, HUGE_VAL, -HUGE_VAL, 3e38, -1e20});
  return random.real(-1, 1) * random.pick({0.01, 3.0, 3.0});
}

TEST_P(Backends, RadiusMatchesBruteForce) {
  for_seeds(on_cuda() ? 50 : 80, [&] {
    const int64_t dimensions = random.pick({0, 1, 2, 2, 3, 3, 3, 5});
    const bool on_lattice = random.flip();
    const auto cloud = [&](int64_t size, bool in_scenes) {
      Cloud result{tensor(random.float_type(), {size, dimensions},
                          [&] { return coordinate(random, on_lattice); }),
                   std::vector<int64_t>(size)};
      for (int64_t& scene : result.scenes) scene = in_scenes ? random.pick({0, 2, 2, 2, 2, 3}) : 0;
      std::ranges::sort(result.scenes);
      return result;
    };
    const bool in_scenes = random.flip();
    const Cloud x = cloud(random.pick({0, 1, 50, 600, 900}), in_scenes);
    const Cloud y = cloud(random.pick({0, 7, 34, on_cuda() ? 35 : 700}), in_scenes);

    std::vector<Tensor> kept;
    const auto describe = [&](const Cloud& side, std::optional<ArrayView>& offsets,
                              std::optional<ArrayView>& ids) {
      std::vector<int64_t> sums(6);
      for (const int64_t scene : side.scenes) ++sums[scene + 1];
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
      if (random.flip()) {
        offsets = kept.emplace_back(metadata({6}, sums)).view();
      } else {
        ids = kept.emplace_back(metadata({std::ssize(side.scenes)}, side.scenes)).view();
      }
    };
    Scenes scenes;
    if (in_scenes) {
      describe(x, scenes.ptr_x, scenes.batch_x);
      describe(y, scenes.ptr_y, scenes.batch_y);
    }
    const RadiusOptions options{
        random.pick<double>({0, 0.02, 0.5, 0.5, 1.5, 1.5, 20, INFINITY}),
        random.pick<std::optional<int64_t>>({std::nullopt, 0, 1, 5, 5, 40, 1000}),
        random.pick({Keep::kFirst, Keep::kNearest})};
    expect_brute_force(run, x, y, options, scenes);
  });
}

TEST_P(Backends, RadiusRoundsTheBoundaryAlike) {
  double angle = 0;
  int axis = 0;
  const auto on_circle = [&] {
    if (axis++ % 2 == 1) return 0.7 * std::sin(angle);
    angle = random.real(0, 7);
    return 0.7 * std::cos(angle);
  };
  const Cloud ring{tensor(DType::kFloat32, {600, 2}, on_circle), std::vector<int64_t>(600)};
  const Cloud centres{uniform(DType::kFloat32, {40, 2}, -1e-7, 1e-7), std::vector<int64_t>(40)};
  expect_brute_force(run, ring, centres, {.r = 0.7}, {});
}

TEST_P(Backends, RadiusRefusesOffsetsPastTheEnd) {
  const Tensor points = uniform(DType::kFloat32, {4, 2}, 0, 1);
  double next = -5;
  const Tensor offsets = tensor(DType::kInt64, {2}, [&] { return next += 5; });
  EXPECT_THAT([&] { run(radius_call(points, points, {.r = 1}, {offsets.view(), offsets.view()})); },
              ::testing::ThrowsMessage<Error>(::testing::HasSubstr("must rise from 0 to")));
}

}  // namespace
}  // namespace bevops::testing
