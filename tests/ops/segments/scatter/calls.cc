#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const int64_t groups = (size.rows() / 8) + 1;
  const ArrayView values = size.floats({size.rows(), size.channels});
  const ArrayView grad = size.floats({groups, size.channels});
  const ArrayView index = size.indices({size.rows()});
  const ArrayView ptr = size.indices({groups + 1});
  return {scatter_call(values, index, {.size = groups}),
          scatter_backward_call(grad, values, index, {.reduce = Reduction::kMax, .size = groups}),
          segment_call(values, ptr, {.reduce = Reduction::kMin, .return_indices = true}),
          segment_backward_call(grad, values, ptr, {.reduce = Reduction::kMean}),
          scatter_softmax_call(values, index, {.size = groups}),
          scatter_softmax_backward_call(values, values, index, {.size = groups})};
});

}  // namespace
}  // namespace bevops::testing
