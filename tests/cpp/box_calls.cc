#include "bevops/boxes.h"
#include "sample_calls.h"

namespace bevops::testing {

std::vector<Call> box_calls(const CallSize& size) {
  const auto& [n, channels, device] = size;
  return {
      boxes_overlap_bev_call(size.floats({n, 5}), size.floats({70 * channels, 5})),
  };
}

}  // namespace bevops::testing
