// geometric_kernel_attention as a SamplingProblem: each batch and head is an image, and each query
// a sample.
#include "core/dispatch.h"
#include "ops/geometric_kernel_attention/attention.h"

namespace bevops::kernel_attention {
namespace {

SamplingProblem describe(Plan& plan, const Call& call, Inputs inputs) {
  const ArraySpec& value = call.input(inputs.value);
  const ArraySpec locations = with_merged_axes(plan, call, inputs.locations, 3, 5);
  const ArraySpec weights = with_merged_axes(plan, call, inputs.weights, 3, 4);
  const int64_t taps = weights.shape[3] * weights.shape[4];
  // Keys are found in the real type, which must count them exactly.
  const DType widest = real_type_for(value.dtype, real_type_for(weights.dtype, locations.dtype));
  const DType real = value.shape[1] >= 1 << 22 ? DType::kFloat64 : widest;
  return {
      .images = value.shape[0] * value.shape[2],
      .adjacent_images = value.shape[2],
      .pixels = value.shape[1],
      .channels = value.shape[3],
      .samples = weights.shape[1],
      .taps = taps,
      .real = real,
      .location_bytes = checked_product(taps, 2 * size_of(real)),
      .features = {value.dtype, value.strides[3]},
      .sample_values = {value.dtype, 1},
      .feature_grads = {value.dtype, 1},
  };
}

}  // namespace

SamplingProblem forward_problem(Plan& plan, const Call& call) {
  return describe(plan, call, kForward);
}

SamplingProblem backward_problem(Plan& plan, const Call& call) {
  const auto& options = call.options<AttentionBackwardOptions>();
  const ArraySpec& grad = call.input(kBackward.grad);
  SamplingProblem problem = describe(plan, call, kBackward);
  problem.sample_values = {grad.dtype, grad.strides[2]};
  problem.backward = true;
  problem.feature_grad = options.value_grad;
  problem.parameter_grads = options.weights_grad ? problem.taps : 0;
  problem.deterministic = options.deterministic;
  return problem;
}

SamplingGradients gradients_of(const Job& job) {
  const auto& options = job.call.options<AttentionBackwardOptions>();
  const ArrayView& grad = job.input(kBackward.grad);
  const ArrayView& value = job.input(kBackward.value);
  SamplingGradients gradients{.output = joined_heads_of(grad, grad, value)};
  if (options.value_grad) gradients.features = heads_of(job.outputs[0], job.outputs[0].spec);
  if (options.weights_grad) gradients.parameters = heads_of(job.outputs[1], job.outputs[1].spec);
  return gradients;
}

}  // namespace bevops::kernel_attention
