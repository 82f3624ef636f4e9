// boxes_overlap_bev: the common area of rotated boxes, seen from above.
//
//   boxes_a [M,5 or 7], boxes_b [N,5 or 7]  ->  [M,N], or [M] when aligned
//
// - The result is float64 if either input is, else float32.
// - In float32, IoU is within 1e-5 of the true value at any scale or position, and boxes with a gap
//   between them give exactly 0. A non-finite box gives NaN for its own pairs.
// - Gradients take their boxes' types, and are finite for finite boxes. Where edges coincide they
//   are the mean of the slopes on either side, so identical boxes have an IoU gradient of 0. A
//   non-finite box has a NaN gradient, and adds nothing to the others'.
#pragma once

#include <cstdint>

#include "bevops/box_format.h"
#include "bevops/call.h"

namespace bevops {

// A ratio lies in [0, 1], and is 0 when its denominator is.
enum class OverlapMode : uint8_t {
  kOverlap,  // the common area
  kIou,      // over the area of the union
  kIof,      // over the area of a
};

struct BoxOverlapOptions {
  BoxFormat format = BoxFormat::kXywhr;
  OverlapMode mode = OverlapMode::kOverlap;
  bool clockwise = true;
  bool aligned = false;
  double margin = 0.0;  // each box first grows by half of this on every side
  bool degrees = false;

  // For the backward pass. A gradient that is not wanted comes back with shape [0].
  bool a_grad = true;
  bool b_grad = true;
};

Call boxes_overlap_bev_call(const ArrayView& boxes_a, const ArrayView& boxes_b,
                            const BoxOverlapOptions& options = {});

inline Array boxes_overlap_bev(const ArrayView& boxes_a, const ArrayView& boxes_b,
                               const BoxOverlapOptions& options = {}, const Context& context = {}) {
  return boxes_overlap_bev_call(boxes_a, boxes_b, options).run(context)[0];
}

struct BoxGradients {
  Array boxes_a;
  Array boxes_b;
};

Call boxes_overlap_bev_backward_call(const ArrayView& grad, const ArrayView& boxes_a,
                                     const ArrayView& boxes_b,
                                     const BoxOverlapOptions& options = {});

inline BoxGradients boxes_overlap_bev_backward(const ArrayView& grad, const ArrayView& boxes_a,
                                               const ArrayView& boxes_b,
                                               const BoxOverlapOptions& options = {},
                                               const Context& context = {}) {
  const auto outputs =
      boxes_overlap_bev_backward_call(grad, boxes_a, boxes_b, options).run(context);
  return {outputs[0], outputs[1]};
}

}  // namespace bevops
