#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView points = size.floats({size.rows(), 3});
  const VoxelGrid grid{{1, 1, 1}, {0, 0, 0, 100, 100, 10}};
  return {voxel_coords_call(points, grid),
          voxelize_call(points, grid, {size.channels, size.rows()}),
          voxelize_padded_call(points, grid, {size.channels, size.rows()})};
});

}  // namespace
}  // namespace bevops::testing
