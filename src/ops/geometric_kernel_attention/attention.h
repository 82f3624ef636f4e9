// What the back ends of geometric_kernel_attention share.
#pragma once

#include "bevops/geometric_kernel_attention.h"
#include "core/operator.h"
#include "ops/sampling/problem.h"

namespace bevops::kernel_attention {

// The backward operator has the same inputs after `grad`.
struct Inputs {
  int grad = -1;
  int value = 0;
  int spatial_shapes = 1;
  int level_start_index = 2;
  int locations = 3;
  int weights = 4;
};
inline constexpr Inputs kForward;
inline constexpr Inputs kBackward{0, 1, 2, 3, 4, 5};

// A [B,rows,H,...] array, as a matrix for each batch and head.
template <class AnyArray>
auto heads_of(const AnyArray& array, const ArraySpec& spec) {
  return BasicImages{matrix_of(array, spec.strides[1], merged_stride(spec, 3, spec.rank() - 1)),
                     spec.strides[0], spec.shape[2], spec.strides[2]};
}

// The same for a [B,Q,H*D] array.
template <class AnyArray>
auto joined_heads_of(const AnyArray& array, const ArraySpec& spec, const ArraySpec& value) {
  return BasicImages{matrix_of(array, spec.strides[1], spec.strides[2]), spec.strides[0],
                     value.shape[2], value.shape[3] * spec.strides[2]};
}

// These add to the plan any copies that give the inputs the layout of heads_of.
SamplingProblem forward_problem(Plan& plan, const Call& call);
SamplingProblem backward_problem(Plan& plan, const Call& call);
SamplingGradients gradients_of(const Job& job);

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::kernel_attention
