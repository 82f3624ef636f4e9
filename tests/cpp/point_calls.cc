#include "bevops/points.h"
#include "sample_calls.h"

namespace bevops::testing {

std::vector<Call> point_calls(const CallSize& size) {
  const int64_t n = std::min<int64_t>(size.n, INT32_MAX);
  const int64_t channels = size.channels;
  const ArrayView points = size.floats({n, 3});
  const ArrayView features = size.floats({n, channels});
  const VoxelGrid grid{{1, 1, 1}, {0, 0, 0, 100, 100, 10}};
  return {
      farthest_point_sample_call(size.floats({n / 100, 100, 3}), {channels}),
      knn_call(points, points, {channels}),
      knn_graph_call(features, {5}),
      radius_call(points, points, {.r = 1}),
      radius_graph_call(points, {1, channels}),
      radius_padded_call(points, points, {1, channels, Keep::kNearest}),
      voxel_coords_call(points, grid),
      voxel_reduce_call(features, size.indices({n, 4})),
      voxel_reduce_backward_call(features, features, size.indices({n})),
      voxelize_call(points, grid, {channels, n}),
  };
}

}  // namespace bevops::testing
