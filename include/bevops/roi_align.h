// roi_align: the mean of bilinear samples in each bin of each box, as torchvision's is.
//
//   input [N,C,H,W], boxes [K,5] as (image, x1, y1, x2, y2)            ->  [K,C,height,width]
//   roi_align_rotated takes boxes [K,6] as (image, cx, cy, w, h, radians).
//
// - A sample up to one pixel outside the image moves to its edge. One further out counts as 0.
// - An image index out of range is an error. A box that is not finite gives NaN, and no gradient.
// - The result and the input's gradient take the input's type and memory format. The gradient has
//   the same bits on every run. The boxes have none.
#pragma once

#include "bevops/call.h"

namespace bevops {

struct RoiAlignOptions {
  Dims output_size;  // height and width; it must be given
  double spatial_scale = 1;
  // Samples along each side of a bin, up to 1024. If it is not positive, one for each pixel.
  int64_t sampling_ratio = -1;
  // Whether boxes move by half a pixel, to put pixels' centres at halves. If not, no box is
  // smaller than a pixel.
  bool aligned = false;
  bool clockwise = true;   // of rotated boxes, as in box_format.h
  bool input_grad = true;  // for the backward pass
};

Call roi_align_call(const ArrayView& input, const ArrayView& boxes, const RoiAlignOptions& options);
Call roi_align_rotated_call(const ArrayView& input, const ArrayView& boxes,
                            const RoiAlignOptions& options);

// These read only the shape, type and memory format of `input`.
Call roi_align_backward_call(const ArrayView& grad, const ArrayView& input, const ArrayView& boxes,
                             const RoiAlignOptions& options);
Call roi_align_rotated_backward_call(const ArrayView& grad, const ArrayView& input,
                                     const ArrayView& boxes, const RoiAlignOptions& options);

inline Array roi_align(const ArrayView& input, const ArrayView& boxes,
                       const RoiAlignOptions& options, const Context& context = {}) {
  return roi_align_call(input, boxes, options).run(context)[0];
}

inline Array roi_align_rotated(const ArrayView& input, const ArrayView& boxes,
                               const RoiAlignOptions& options, const Context& context = {}) {
  return roi_align_rotated_call(input, boxes, options).run(context)[0];
}

}  // namespace bevops
