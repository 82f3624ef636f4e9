// nms_bev: greedy non-maximum suppression of rotated boxes, seen from above.
//
//   boxes [N,5 or 7], scores [N], labels [N] or none  ->  int64 [K], the indices of the kept boxes
//
// - The best score comes first, and ties go to the lower index.
// - A box is suppressed when its IoU with a kept box of the same label is greater than the
//   threshold. An IoU that float32 cannot tell from the threshold is computed in float64.
// - A non-finite box or a NaN score is an error.
// - Memory is linear in N.
#pragma once

#include <cstdint>
#include <optional>

#include "bevops/box_format.h"
#include "bevops/call.h"

namespace bevops {

struct NmsOptions {
  double iou_threshold = 0.0;  // from 0 to 1
  BoxFormat format = BoxFormat::kXywhr;
  std::optional<int64_t> max_keep;  // over all labels
  bool clockwise = true;
  bool degrees = false;
};

Call nms_bev_call(const ArrayView& boxes, const ArrayView& scores, const NmsOptions& options,
                  const std::optional<ArrayView>& labels = {});

inline Array nms_bev(const ArrayView& boxes, const ArrayView& scores, const NmsOptions& options,
                     const std::optional<ArrayView>& labels = {}, const Context& context = {}) {
  return nms_bev_call(boxes, scores, options, labels).run(context)[0];
}

}  // namespace bevops
