#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const AttentionInputs attention{
      size.floats({2, 900, 4, size.channels}), CallSize::metadata({2, 2}), CallSize::metadata({2}),
      size.floats({2, size.n, 4, 2, 2, 2}), size.floats({2, size.n, 4, 2, 2})};
  const AggregationInputs aggregation{size.floats({2, 900, 4 * size.channels}),
                                      CallSize::metadata({2, 2, 2}), CallSize::metadata({2, 2}),
                                      size.floats({2, size.n, 1, 2, 2}),
                                      size.floats({2, size.n, 1, 2, 2, 4})};
  const ArrayView sums = size.floats({2, size.n, 4 * size.channels});
  return {ms_deform_attn_call(attention), ms_deform_attn_backward_call(sums, attention),
          deformable_aggregation_call(aggregation),
          deformable_aggregation_backward_call(sums, aggregation)};
});

}  // namespace
}  // namespace bevops::testing
