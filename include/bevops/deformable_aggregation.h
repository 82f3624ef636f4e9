// deformable_aggregation: each anchor sums samples of several cameras' pyramids (Sparse4D).
//
//   out[b,a,c] = sum over p, camera, l of weights[b,a,p,camera,l,c / (C/G)] * sample[c]
//
// - A point is sampled at every level of a camera as in ms_deform_attn, if 0 < x < 1 and 0 < y < 1.
//   Otherwise it is dropped, whatever its weights are.
// - A NaN location makes its own output NaN, and adds nothing to the gradient of `features`.
#pragma once

#include "bevops/ms_deform_attn.h"

namespace bevops {

struct AggregationInputs {
  ArrayView features;            // [B,K,C]
  ArrayView spatial_shapes;      // [cams,L,2] as (height, width)
  ArrayView level_start_index;   // [cams,L], with the camera's offset
  ArrayView sampling_locations;  // [B,A,P,cams,2] as (x, y)
  ArrayView weights;             // [B,A,P,cams,L,G], where G divides C
};

Call deformable_aggregation_call(const AggregationInputs& inputs);

inline Array deformable_aggregation(const AggregationInputs& inputs, const Context& context = {}) {
  return deformable_aggregation_call(inputs).run(context)[0];
}

Call deformable_aggregation_backward_call(const ArrayView& grad, const AggregationInputs& inputs,
                                          const DeformableBackwardOptions& options = {});

inline DeformableGradients deformable_aggregation_backward(
    const ArrayView& grad, const AggregationInputs& inputs,
    const DeformableBackwardOptions& options = {}, const Context& context = {}) {
  const auto outputs = deformable_aggregation_backward_call(grad, inputs, options).run(context);
  return {outputs[0], outputs[1], outputs[2]};
}

}  // namespace bevops
