#include "bevops/voxels.h"

#include "workload.h"

namespace bevops::bench {
namespace {

constexpr VoxelGrid kPillars{{0.16, 0.16, 4}, {0, -39.68, -3, 69.12, 39.68, 1}};

void pillars(benchmark::State& state) {
  const Array points = flat_cloud(state, 4);
  measure(state, [&] { return voxelize(points, kPillars, {32, 16'000}); });
}

void padded_pillars(benchmark::State& state) {
  const Array points = flat_cloud(state, 4);
  measure(state, [&] { return voxelize_padded(points, kPillars, {32, sized(state, 16'000)}); });
}

void pillar_maxima(benchmark::State& state) {
  const Array coords = voxel_coords(flat_cloud(state, 4), kPillars);
  const Array features = flat_cloud(state, 64);
  measure(state, [&] { return voxel_reduce(features, coords); });
}

BENCHMARK(pillars)->Apply(both_sizes);
BENCHMARK(padded_pillars)->Apply(both_sizes);
BENCHMARK(pillar_maxima)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench
