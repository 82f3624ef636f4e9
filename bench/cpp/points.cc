#include "bevops/points.h"

#include <numeric>
#include <span>

#include "workload.h"

namespace bevops::bench {
namespace {

void radius_search(benchmark::State& state) {
  std::vector<int64_t> offsets(sized(state, 256) + 1);
  for (int64_t& size : std::span(offsets).subspan(1))
    size = std::uniform_int_distribution<int64_t>(1, sized(state, 512))(engine());
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const Array points = uniform({offsets.back(), 2}, 0, {200});
  const ArrayView ptr(offsets.data(), {std::ssize(offsets)});
  measure(state,
          [&] { return radius(points, points, {.r = 50, .max_num_neighbors = 300}, {ptr, ptr}); });
}

// About a sweep's size, and as flat.
Array flat_cloud(const benchmark::State& state, int64_t columns) {
  std::vector<float> highs(columns, 1);
  highs[0] = highs[1] = 20;
  return uniform({sized(state, 120'000), columns}, 0, highs);
}

constexpr VoxelGrid kPillars{{0.16, 0.16, 4}, {0, -39.68, -3, 69.12, 39.68, 1}};

void nearest_neighbors(benchmark::State& state) {
  const Array points = flat_cloud(state, 3);
  measure(state, [&] { return knn(points, points, {16}); });
}

void farthest_points(benchmark::State& state) {
  const Array points = flat_cloud(state, 3);
  measure(state, [&] { return farthest_point_sample(points, {sized(state, 2048)}); });
}

void pillars(benchmark::State& state) {
  const Array points = flat_cloud(state, 4);
  measure(state, [&] { return voxelize(points, kPillars, {32, 16'000}); });
}

void pillar_maxima(benchmark::State& state) {
  const Array coords = voxel_coords(flat_cloud(state, 4), kPillars);
  const Array features = flat_cloud(state, 64);
  measure(state, [&] { return voxel_reduce(features, coords); });
}

BENCHMARK(radius_search)->Apply(both_sizes);
BENCHMARK(nearest_neighbors)->Apply(both_sizes);
BENCHMARK(farthest_points)->Apply(both_sizes);
BENCHMARK(pillars)->Apply(both_sizes);
BENCHMARK(pillar_maxima)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench
