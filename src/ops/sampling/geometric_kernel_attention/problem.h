// What the back ends of geometric_kernel_attention share.
#pragma once

#include "bevops/geometric_kernel_attention.h"
#include "ops/sampling/common/pyramid.h"

namespace bevops::kernel_attention {

// These add to the plan any copies that give the inputs the layout of heads_of.
SamplingProblem forward_problem(Plan& plan, const Call& call);
SamplingProblem backward_problem(Plan& plan, const Call& call);
SamplingGradients gradients_of(const Job& job);

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::kernel_attention
