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

// The same in arrays of fixed size, so that CUDA need not synchronise. max_keep must be set.
struct PaddedKept {
  Array kept;   // [max_keep], padded with -1
  Array count;  // int64 []
};

Call nms_bev_padded_call(const ArrayView& boxes, const ArrayView& scores, const NmsOptions& options,
                         const std::optional<ArrayView>& labels = {});

inline PaddedKept nms_bev_padded(const ArrayView& boxes, const ArrayView& scores,
                                 const NmsOptions& options,
                                 const std::optional<ArrayView>& labels = {},
                                 const Context& context = {}) {
  const auto outputs = nms_bev_padded_call(boxes, scores, options, labels).run(context);
  return {outputs[0], outputs[1]};
}

}  // namespace bevops
