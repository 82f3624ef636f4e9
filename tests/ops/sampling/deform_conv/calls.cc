#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const int64_t images = size.rows();
  const ArrayView input = size.floats({images, 2 * size.channels, 20, 30});
  const DeformConvInputs inputs{input, size.floats({images, 18, 20, 30}),
                                size.floats({2 * size.channels, size.channels, 3, 3}),
                                size.floats({2 * size.channels}), size.floats({images, 9, 20, 30})};
  const DeformConvOptions options{.padding = {1, 1}};
  return {deform_conv2d_call(inputs, options), deform_conv2d_backward_call(input, inputs, options)};
});

}  // namespace
}  // namespace bevops::testing
