// ms_deform_attn: multi-scale deformable attention (Deformable DETR, BEVFormer).
//
//   pixel = location * (w, h) - 0.5
//   out[b,q,h,:] = sum over l, p of weight[b,q,h,l,p] * bilinear(level l of value[b,:,h,:], pixel)
//
// - The inputs are geometric_kernel_attention's, but locations are floats that span 0 to 1.
// - A tap outside its level adds exactly 0.
// - A NaN location makes its own output NaN, and adds nothing to the gradient of `value`.
#pragma once

#include "bevops/geometric_kernel_attention.h"

namespace bevops {

Call ms_deform_attn_call(const AttentionInputs& inputs);

inline Array ms_deform_attn(const AttentionInputs& inputs, const Context& context = {}) {
  return ms_deform_attn_call(inputs).run(context)[0];
}

// A gradient that is not wanted comes back with shape [0].
struct DeformableBackwardOptions {
  bool features_grad = true;
  bool locations_grad = true;
  bool weights_grad = true;
  bool deterministic = false;  // on CUDA; the CPU always is
};

struct DeformableGradients {
  Array features;
  Array sampling_locations;
  Array weights;
};

Call ms_deform_attn_backward_call(const ArrayView& grad, const AttentionInputs& inputs,
                                  const DeformableBackwardOptions& options = {});

inline DeformableGradients ms_deform_attn_backward(const ArrayView& grad,
                                                   const AttentionInputs& inputs,
                                                   const DeformableBackwardOptions& options = {},
                                                   const Context& context = {}) {
  const auto outputs = ms_deform_attn_backward_call(grad, inputs, options).run(context);
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace bevops
