// geometric_kernel_attention as a SamplingProblem.
#include "ops/sampling/geometric_kernel_attention/problem.h"

namespace bevops::kernel_attention {
namespace {

using namespace pyramid;

SamplingProblem describe(Plan& plan, const Call& call) {
  SamplingProblem problem = attention_problem(plan, call);
  const Dims& weights = call.input(form(call).weights).shape;
  problem.taps = weights[3] * weights[4];
  problem.location_bytes = checked_product(problem.taps, 2 * size_of(problem.real));
  return problem;
}

}  // namespace

SamplingProblem forward_problem(Plan& plan, const Call& call) { return describe(plan, call); }

SamplingProblem backward_problem(Plan& plan, const Call& call) {
  const auto& options = call.options<AttentionBackwardOptions>();
  SamplingProblem problem = describe(plan, call);
  make_backward(problem, call, options.value_grad, options.deterministic);
  problem.parameters[0].count = options.weights_grad ? problem.taps : 0;
  return problem;
}

SamplingGradients gradients_of(const Job& job) {
  const auto& options = job.call.options<AttentionBackwardOptions>();
  const ArrayView& grad = job.input(form(job.call).grad);
  const ArrayView& value = job.input(form(job.call).value);
  SamplingGradients gradients{.output = joined_heads_of(grad, grad, value.shape[2])};
  if (options.value_grad) gradients.features = heads_of(job.outputs[0], job.outputs[0].spec);
  if (options.weights_grad) gradients.parameters[0] = heads_of(job.outputs[1], job.outputs[1].spec);
  return gradients;
}

}  // namespace bevops::kernel_attention
