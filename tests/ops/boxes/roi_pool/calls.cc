#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  // On the CPU, a scene's gradient has one owner.
  constexpr int64_t kScenes = 50;
  const RoiPoolInputs inputs{size.floats({kScenes, size.rows(), 4}),
                             size.floats({kScenes, size.rows(), size.channels}),
                             size.floats({kScenes, 100, 7})};
  const RoiVoxelPoolOptions options{.shape = {3, 4, 5}};
  return {roi_point_pool_call(inputs, {.count = 512}), roi_voxel_pool_call(inputs, options),
          roi_voxel_pool_backward_call(size.floats({kScenes, 100, 3, 4, 5, size.channels}), inputs,
                                       options)};
});

}  // namespace
}  // namespace bevops::testing
