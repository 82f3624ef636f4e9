#include "bevops/points.h"
#include "sample_calls.h"

namespace bevops::testing {

std::vector<Call> point_calls(const CallSize& size) {
  const auto& [n, channels, device] = size;
  const ArrayView points = size.floats({std::min<int64_t>(n, INT32_MAX), 3});
  return {
      radius_call(points, points, {.r = 1}),
      radius_padded_call(points, points, {1, channels, Keep::kNearest}),
  };
}

}  // namespace bevops::testing
