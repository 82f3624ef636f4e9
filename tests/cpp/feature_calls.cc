#include "bevops/features.h"
#include "sample_calls.h"

namespace bevops::testing {

std::vector<Call> feature_calls(const CallSize& size) {
  const auto& [n, channels, device] = size;
  const ArrayView image = size.floats({3, channels, 200, 300});
  const ArrayView grid = size.floats({3, n, 5, 2});
  const AttentionInputs attention{size.floats({2, 900, 4, channels}), CallSize::metadata({2, 2}),
                                  CallSize::metadata({2}), size.floats({2, n, 4, 2, 9, 2}),
                                  size.floats({2, n, 4, 2, 9})};
  const ArrayView tokens = size.floats({2, n, 24, channels});
  return {
      grid_sample_call(image, grid, {.mode = Interpolation::kBicubic}),
      grid_sample_backward_call(size.floats({3, channels, n, 5}), image, grid),
      geometric_kernel_attention_call(attention),
      geometric_kernel_attention_backward_call(size.floats({2, n, 4 * channels}), attention),
      la_preprocess_call(tokens, tokens, tokens),
  };
}

}  // namespace bevops::testing
