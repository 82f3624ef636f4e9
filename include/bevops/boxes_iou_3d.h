// boxes_iou_3d: the common volume of upright boxes, over the volume of their union.
//
//   boxes_a [M,7], boxes_b [N,7]  ->  [M,N], or [M] when aligned
//
// Types, accuracy, non-finite boxes and gradients are as in boxes_overlap_bev.
#pragma once

#include "bevops/boxes_overlap_bev.h"

namespace bevops {

struct BoxIou3dOptions {
  Box3dFormat format = Box3dFormat::kXyzwhdr;
  BoxOrigin origin = BoxOrigin::kCenter;
  bool clockwise = true;
  bool aligned = false;
  bool degrees = false;

  // For the backward pass. A gradient that is not wanted comes back with shape [0].
  bool a_grad = true;
  bool b_grad = true;
};

Call boxes_iou_3d_call(const ArrayView& boxes_a, const ArrayView& boxes_b,
                       const BoxIou3dOptions& options = {});

inline Array boxes_iou_3d(const ArrayView& boxes_a, const ArrayView& boxes_b,
                          const BoxIou3dOptions& options = {}, const Context& context = {}) {
  return boxes_iou_3d_call(boxes_a, boxes_b, options).run(context)[0];
}

Call boxes_iou_3d_backward_call(const ArrayView& grad, const ArrayView& boxes_a,
                                const ArrayView& boxes_b, const BoxIou3dOptions& options = {});

inline BoxGradients boxes_iou_3d_backward(const ArrayView& grad, const ArrayView& boxes_a,
                                          const ArrayView& boxes_b,
                                          const BoxIou3dOptions& options = {},
                                          const Context& context = {}) {
  const auto outputs = boxes_iou_3d_backward_call(grad, boxes_a, boxes_b, options).run(context);
  return {outputs[0], outputs[1]};
}

}  // namespace bevops
