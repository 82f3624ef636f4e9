#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView image = size.floats({3, size.channels, 200, 300});
  const ArrayView grid = size.floats({3, size.n, 5, 2});
  return {grid_sample_call(image, grid, {.mode = Interpolation::kBicubic}),
          grid_sample_backward_call(size.floats({3, size.channels, size.n, 5}), image, grid)};
});

}  // namespace
}  // namespace bevops::testing
