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

void nearest_neighbors(benchmark::State& state) {
  const Array points = flat_cloud(state, 3);
  measure(state, [&] { return knn(points, points, {16}); });
}

void padded_nearest_neighbors(benchmark::State& state) {
  const Array points = flat_cloud(state, 3);
  measure(state, [&] { return knn_padded(points, points, {16}); });
}

void farthest_points(benchmark::State& state) {
  const Array points = flat_cloud(state, 3);
  measure(state, [&] { return farthest_point_sample(points, {sized(state, 2048)}); });
}

BENCHMARK(radius_search)->Apply(both_sizes);
BENCHMARK(nearest_neighbors)->Apply(both_sizes);
BENCHMARK(padded_nearest_neighbors)->Apply(both_sizes);
BENCHMARK(farthest_points)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench
