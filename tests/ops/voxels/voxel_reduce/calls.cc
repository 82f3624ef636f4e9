#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView features = size.floats({size.rows(), size.channels});
  return {voxel_reduce_call(features, size.indices({size.rows(), 4})),
          voxel_reduce_backward_call(features, features, size.indices({size.rows()}))};
});

}  // namespace
}  // namespace bevops::testing
