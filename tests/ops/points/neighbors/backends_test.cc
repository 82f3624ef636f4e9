#include "ops/padding.h"
#include "support/clouds.h"

namespace bevops::testing {
namespace {

using Lists = std::vector<std::vector<double>>;

// For each query, the `cap` lowest of rank(squared distance) that is not NaN.
Lists best_of(const Cloud& x, const Cloud& y, int64_t cap, bool loop,
              const std::function<double(double)>& rank) {
  Lists lists(y.size());
  for (int64_t query = 0; query < y.size(); ++query) {
    std::vector<std::pair<double, int64_t>> ranked;
    for (int64_t i = 0; i < x.size(); ++i) {
      if (x.scenes[i] != y.scenes[query] || (i == query && !loop)) continue;
      const double value = rank(squared_distance(x, i, y, query));
      if (!std::isnan(value) && x.is_finite(i) && y.is_finite(query)) ranked.emplace_back(value, i);
    }
    const int64_t kept = std::min(std::ssize(ranked), cap);
    std::ranges::partial_sort(ranked, ranked.begin() + kept);
    ranked.resize(kept);
    for (const auto& [value, index] : ranked) lists[query].push_back(static_cast<double>(index));
  }
  return lists;
}

Lists within_radius(const Cloud& x, const Cloud& y, const RadiusOptions& options, bool loop) {
  const auto narrow = static_cast<float>(options.r);
  const double limit = x.is_wide() || y.is_wide() ? options.r * options.r : narrow * narrow;
  Lists lists =
      best_of(x, y, options.max_num_neighbors.value_or(INT64_MAX), loop, [&](double distance) {
        const double rank = options.keep == Keep::kNearest ? distance : 0;
        return distance < limit ? rank : NAN;
      });
  for (auto& list : lists) std::ranges::sort(list);
  return lists;
}

std::vector<double> as_edges(const Lists& lists, bool is_graph) {
  std::vector<double> first;
  std::vector<double> second;
  for (size_t query = 0; query < lists.size(); ++query) {
    first.insert(first.end(), lists[query].size(), static_cast<double>(query));
    second.insert(second.end(), lists[query].begin(), lists[query].end());
  }
  if (is_graph) std::swap(first, second);
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The indices and the counts.
Lists as_rows(const Lists& lists, int64_t width) {
  std::vector<double> indices;
  std::vector<double> counts;
  for (std::vector<double> list : lists) {
    counts.push_back(static_cast<double>(list.size()));
    list.resize(width, -1);
    indices.insert(indices.end(), list.begin(), list.end());
  }
  return {indices, counts};
}

template <class Run>
void expect_radius(Run run, const Cloud& x, const Cloud& y, const RadiusOptions& options,
                   const Scenes& scenes) {
  const Lists lists = within_radius(x, y, options, true);
  EXPECT_EQ(values_of(run(radius_call(x.points, y.points, options, scenes))[0]),
            as_edges(lists, false));
  if (!options.max_num_neighbors) return;
  expect_padded(run, radius_padded_call(x.points, y.points, options, scenes),
                as_rows(lists, *options.max_num_neighbors));
}

Scenes both(const CloudScenes& x, const CloudScenes& y) { return {x.ptr, y.ptr, x.batch, y.batch}; }

int64_t any_dimensions(Random& random) { return random.pick({0, 1, 2, 2, 3, 3, 3, 5, 16, 19}); }

RadiusOptions any_radius(Random& random) {
  return {random.pick<double>({0, 0.02, 0.5, 0.5, 1.5, 1.5, 20, INFINITY}),
          random.pick<std::optional<int64_t>>({std::nullopt, 0, 1, 5, 5, 40, 1000}),
          random.pick({Keep::kFirst, Keep::kNearest})};
}

TEST_P(Backends, RadiusMatchesBruteForce) {
  for_seeds(on_cuda() ? 40 : 50, [&] {
    Clouds clouds(random, device());
    const int64_t dimensions = any_dimensions(random);
    const Cloud x = clouds.draw(random.pick({0, 1, 50, 600, 900}), dimensions, random.float_type());
    const Cloud y =
        clouds.draw(random.pick({0, 7, 34, on_cuda() ? 35 : 400}), dimensions, random.float_type());
    const CloudScenes scenes_x = clouds.describe(x);
    expect_radius(run, x, y, any_radius(random), both(scenes_x, clouds.describe(y)));
  });
}

TEST_P(Backends, KnnMatchesBruteForce) {
  for_seeds(30, [&] {
    Clouds clouds(random, device());
    const int64_t dimensions = any_dimensions(random);
    const Cloud x =
        clouds.draw(random.pick({0, 1, 50, 600, 1100}), dimensions, random.float_type());
    const Cloud y =
        clouds.draw(random.pick({0, 2, 5, on_cuda() ? 9 : 150}), dimensions, random.float_type());
    const int64_t k = random.pick({0, 1, 8, 20, 32, 70, 110});
    const CloudScenes scenes_x = clouds.describe(x);
    const Scenes scenes = both(scenes_x, clouds.describe(y));
    const Lists lists = best_of(x, y, k, true, std::identity());
    EXPECT_EQ(values_of(run(knn_call(x.points, y.points, {k}, scenes))[0]), as_edges(lists, false));
    expect_padded(run, knn_padded_call(x.points, y.points, {k}, scenes), as_rows(lists, k));
  });
}

// Its tree on CUDA has three levels.
TEST_P(Backends, KnnSearchesALargeCloud) {
  const int64_t size = 33'000;
  const Cloud x{uniform(DType::kFloat32, {size, 3}, -1, 1), std::vector<int64_t>(size)};
  const Cloud y{uniform(DType::kFloat32, {3, 3}, 0.9, 1), std::vector<int64_t>(3)};
  EXPECT_EQ(values_of(run(knn_call(x.points, y.points, {40}))[0]),
            as_edges(best_of(x, y, 40, true, std::identity()), false));
}

TEST_P(Backends, GraphsMatchBruteForce) {
  for_seeds(on_cuda() ? 12 : 25, [&] {
    Clouds clouds(random, device());
    const int64_t size = random.pick({0, 1, 9, on_cuda() ? 36 : 250});
    const Cloud x = clouds.draw(size, any_dimensions(random), random.float_type());
    const bool loop = random.integer(0, 3) == 0;
    const RadiusOptions options = any_radius(random);
    const RadiusGraphOptions graph{options.r, options.max_num_neighbors, options.keep, loop};
    EXPECT_EQ(values_of(run(radius_graph_call(x.points, graph, clouds.describe(x)))[0]),
              as_edges(within_radius(x, x, options, loop), true));
    const int64_t k = random.pick({1, 4, 16, 300});
    EXPECT_EQ(values_of(run(knn_graph_call(x.points, {k, loop}, clouds.describe(x)))[0]),
              as_edges(best_of(x, x, k, loop, std::identity()), true));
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
  expect_radius(run, ring, centres, {.r = 0.7}, {});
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
