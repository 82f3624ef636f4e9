#include "bevops/boxes.h"
#include "sample_calls.h"

namespace bevops::testing {

std::vector<Call> box_calls(const CallSize& size) {
  const auto& [n, channels, device] = size;
  const int64_t others = 70 * channels;
  const int64_t proposals = std::min<int64_t>(n, INT32_MAX);
  const ArrayView solids = size.floats({n, 7});
  const ArrayView points = size.floats({2, n, 4});
  return {
      boxes_overlap_bev_call(size.floats({n, 5}), size.floats({others, 5})),
      boxes_overlap_bev_backward_call(size.floats({n, others}), size.floats({n, 5}),
                                      size.floats({others, 5})),
      boxes_iou_3d_call(solids, size.floats({others, 7})),
      boxes_iou_3d_backward_call(size.floats({n}), solids, solids, {.aligned = true}),
      nms_bev_call(size.floats({proposals, 5}), size.floats({proposals}), {.iou_threshold = 0.5}),
      points_in_boxes_call(points, size.floats({2, others, 7})),
      points_in_boxes_all_call(points, size.floats({2, channels, 7})),
  };
}

}  // namespace bevops::testing
