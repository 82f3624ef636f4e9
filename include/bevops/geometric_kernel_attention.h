// geometric_kernel_attention: each query sums weighted pixels of a feature pyramid (GKT, MapTR).
//
//   key = start[l] + clamp(trunc(y), 0, h - 1) * w + clamp(trunc(x), 0, w - 1)
//   out[b,q,h,:] = sum over l, p of weight[b,q,h,l,p] * value[b,key,h,:]      ->  [B,Q,H*D]
//
// - There is no interpolation and no softmax, and so no gradient for the locations.
// - Every level must lie inside `value` and hold at least one pixel.
// - A NaN location makes its own output NaN, and adds nothing to the gradient of `value`.
#pragma once

#include "bevops/call.h"

namespace bevops {

struct AttentionInputs {
  ArrayView value;               // [B,K,H,D]
  ArrayView spatial_shapes;      // [L,2] as (height, width)
  ArrayView level_start_index;   // [L]
  ArrayView sampling_locations;  // [B,Q,H,L,P,2] as (x, y) in pixels, float or integer
  ArrayView attention_weights;   // [B,Q,H,L,P]
};

Call geometric_kernel_attention_call(const AttentionInputs& inputs);

inline Array geometric_kernel_attention(const AttentionInputs& inputs,
                                        const Context& context = {}) {
  return geometric_kernel_attention_call(inputs).run(context)[0];
}

// A gradient that is not wanted comes back with shape [0].
struct AttentionBackwardOptions {
  bool value_grad = true;
  bool weights_grad = true;
  bool deterministic = false;  // on CUDA; the CPU always is
};

struct AttentionGradients {
  Array value;
  Array attention_weights;
};

Call geometric_kernel_attention_backward_call(const ArrayView& grad, const AttentionInputs& inputs,
                                              const AttentionBackwardOptions& options = {});

inline AttentionGradients geometric_kernel_attention_backward(
    const ArrayView& grad, const AttentionInputs& inputs,
    const AttentionBackwardOptions& options = {}, const Context& context = {}) {
  const auto outputs = geometric_kernel_attention_backward_call(grad, inputs, options).run(context);
  return {outputs[0], outputs[1]};
}

}  // namespace bevops
