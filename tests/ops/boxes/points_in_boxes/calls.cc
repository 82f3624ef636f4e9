#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView points = size.floats({2, size.n, 4});
  return {points_in_boxes_call(points, size.floats({2, 70 * size.channels, 7})),
          points_in_boxes_all_call(points, size.floats({2, size.channels, 7}))};
});

}  // namespace
}  // namespace bevops::testing
