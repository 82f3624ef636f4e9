#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  // On the CPU, an image's gradient has one owner for each block of channels.
  const ArrayView input = size.floats({50, size.channels, 200, 300});
  const ArrayView upright = size.floats({size.rows(), 5});
  const ArrayView rotated = size.floats({size.rows(), 6});
  const ArrayView grad = size.floats({size.rows(), size.channels, 7, 7});
  const RoiAlignOptions options{.output_size = {7, 7}};
  return {roi_align_call(input, upright, options), roi_align_rotated_call(input, rotated, options),
          roi_align_backward_call(grad, input, upright, options),
          roi_align_rotated_backward_call(grad, input, rotated, options)};
});

}  // namespace
}  // namespace bevops::testing
