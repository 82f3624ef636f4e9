#include "bevops/voxels.h"
#include "workload.h"

namespace bevops::bench {
namespace {

// About 24,000 sites of a thin grid, a third of whose cells are taken.
Array sites(const benchmark::State& state) {
  const VoxelGrid grid{{0.15, 0.15, 0.25}, {0, 0, 0, 20, 20, 1}};
  const Array points = uniform({sized(state, 30'000), 3}, 0, {19.9, 19.9, 1});
  const std::array<int64_t, 2> scenes{0, points.spec.shape[0]};
  return voxelize(points, grid, {1, 30'000}, {.ptr = ArrayView(scenes.data(), {2})}).coords;
}

SparseNeighbors table_of(const Array& coords) {
  return sparse_neighbors(coords, {{4, 134, 134}, {3, 3, 3}});
}

void sparse_table(benchmark::State& state) {
  const Array coords = sites(state);
  measure(state, [&] { return table_of(coords); });
}

void padded_strided_table(benchmark::State& state) {
  const Array coords = sites(state);
  const SparseNeighborsOptions options{.shape = {4, 134, 134},
                                       .kernel_size = {3, 3, 3},
                                       .kind = SparseKind::kRegular,
                                       .stride = {2},
                                       .padding = {1},
                                       .max_rows = sized(state, 10'000)};
  measure(state, [&] { return sparse_neighbors_padded(coords, options); });
}

void sparse_layer(benchmark::State& state) {
  const Array table = table_of(sites(state)).neighbors;
  const int64_t channels = sized(state, 64);
  const Array features = uniform({table.spec.shape[0], channels}, 0, {1});
  const Array weight = uniform({channels, 27, channels}, 0, {1});
  measure(state, [&] { return sparse_conv({features, weight, table}); });
}

void sparse_maxima(benchmark::State& state) {
  const Array table = table_of(sites(state)).neighbors;
  const Array features = uniform({table.spec.shape[0], sized(state, 64)}, 0, {1});
  measure(state, [&] { return sparse_pool(features, table); });
}

BENCHMARK(sparse_table)->Apply(both_sizes);
BENCHMARK(padded_strided_table)->Apply(both_sizes);
BENCHMARK(sparse_layer)->Apply(both_sizes);
BENCHMARK(sparse_maxima)->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench
