#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const AttentionInputs inputs{size.floats({2, 900, 4, size.channels}), CallSize::metadata({2, 2}),
                               CallSize::metadata({2}), size.floats({2, size.n, 4, 2, 9, 2}),
                               size.floats({2, size.n, 4, 2, 9})};
  const ArrayView sums = size.floats({2, size.n, 4 * size.channels});
  return {geometric_kernel_attention_call(inputs),
          geometric_kernel_attention_backward_call(sums, inputs)};
});

}  // namespace
}  // namespace bevops::testing
