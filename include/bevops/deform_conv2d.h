// deform_conv2d: a convolution whose taps are moved by offsets, as torchvision's is.
//
//   input [N,C,H,W], weight [Cout,C/groups,Kh,Kw], bias [Cout]
//   offset [N,G*Kh*Kw*2,Ho,Wo] as (dy, dx) in pixels, mask [N,G*Kh*Kw,Ho,Wo]  ->  [N,Cout,Ho,Wo]
//
// - The numbers of groups and of offset groups (G) follow from the shapes.
// - Taps are bilinear, with zeros outside the image. At a whole pixel the slope is that to the
// right.
// - The result and the input's gradient take the input's type and memory format.
#pragma once

#include <optional>

#include "bevops/call.h"

namespace bevops {

struct DeformConvInputs {
  ArrayView input;
  ArrayView offset;
  ArrayView weight;
  std::optional<ArrayView> bias;
  std::optional<ArrayView> mask;
};

struct DeformConvOptions {
  // Each is (along y, along x).
  Dims stride{1, 1};
  Dims padding{0, 0};
  Dims dilation{1, 1};

  // For the backward pass. A gradient that is not wanted comes back with shape [0].
  bool input_grad = true;
  bool offset_grad = true;
  bool weight_grad = true;
  bool bias_grad = true;
  bool mask_grad = true;
  bool deterministic = false;  // on CUDA; the CPU always is
};

Call deform_conv2d_call(const DeformConvInputs& inputs, const DeformConvOptions& options = {});

inline Array deform_conv2d(const DeformConvInputs& inputs, const DeformConvOptions& options = {},
                           const Context& context = {}) {
  return deform_conv2d_call(inputs, options).run(context)[0];
}

struct DeformConvGradients {
  Array input;
  Array offset;
  Array weight;
  Array bias;  // float32, or float64 if any input is
  Array mask;  // of the offsets' type
};

Call deform_conv2d_backward_call(const ArrayView& grad, const DeformConvInputs& inputs,
                                 const DeformConvOptions& options = {});

inline DeformConvGradients deform_conv2d_backward(const ArrayView& grad,
                                                  const DeformConvInputs& inputs,
                                                  const DeformConvOptions& options = {},
                                                  const Context& context = {}) {
  const auto outputs = deform_conv2d_backward_call(grad, inputs, options).run(context);
  return {outputs[0], outputs[1], outputs[2], outputs[3], outputs[4]};
}

}  // namespace bevops
