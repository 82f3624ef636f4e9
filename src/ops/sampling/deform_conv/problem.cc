#include "ops/sampling/deform_conv/problem.h"

#include "core/runtime/real_type.h"

namespace bevops::deform_conv {

ConvProblem::ConvProblem(Plan& plan, const Call& call) {
  const Form& inputs = form(call);
  const auto& options = call.options<DeformConvOptions>();
  input = with_merged_axes(plan, call, inputs.input, 2, 3);
  const ArraySpec offset = with_merged_axes(plan, call, inputs.offset, 2, 3);
  const ArraySpec weight = with_merged_axes(plan, call, inputs.weight, 2, 3);
  if (call.inputs()[inputs.mask]) with_merged_axes(plan, call, inputs.mask, 2, 3);
  if (inputs.grad >= 0) grad = with_merged_axes(plan, call, inputs.grad, 2, 3);

  const auto axis = [&](int i) {
    return ConvAxis{input.shape[2 + i], offset.shape[2 + i], weight.shape[2 + i],
                    options.stride[i],  options.padding[i],  options.dilation[i]};
  };
  y = axis(0);
  x = axis(1);
  images = input.shape[0];
  channels = input.shape[1];
  group_channels = weight.shape[1];
  groups = channels > 0 ? channels / group_channels : 1;
  group_outputs = weight.shape[0] / groups;
  offset_groups = offset.shape[1] / 2 / taps();
  view_channels = channels / offset_groups;
  // Pixels are numbered in the real type, which must count them exactly.
  real = pixels() >= 1 << 22 ? DType::kFloat64 : real_type_of(call);
}

SamplingProblem ConvProblem::backward_sampling(const Call& call) const {
  const auto& options = call.options<DeformConvOptions>();
  const ArraySpec& input_grad = call.outputs()[kInputGrad];
  return {
      .images = checked_product(images, offset_groups),
      .adjacent_images = offset_groups,
      .same_in_batch = repeats_along(input, 0, 0),
      .pixels = pixels(),
      .channels = view_channels,
      .samples = outputs(),
      .taps = 4,
      .real = real,
      .sample_values = {real, 1},
      .backward = true,
      .feature_grad = options.input_grad,
      .parameters = {{{options.offset_grad ? 2 : 0}, {options.mask_grad ? 1 : 0}}},
      .feature_grads = {input_grad.dtype, options.input_grad ? input_grad.strides[1] : 1},
      .deterministic = options.deterministic,
  };
}

Images gradient_views(const ConvProblem& problem, const Job& job, Gradient which) {
  const Array& gradient = job.outputs[which];
  if (gradient.spec.rank() == 1) return {};
  return as_views(images_of(gradient, gradient.spec), problem,
                  gradient.spec.shape[1] / problem.offset_groups);
}

Operands::Operands(const ConvProblem& problem, const Job& job) {
  const Form& inputs = form(job.call);
  const auto images = [&](int i) { return images_of(job.input(i), job.input(i)); };
  input = images(inputs.input);
  if (inputs.grad >= 0) grad = images(inputs.grad);
  offsets = as_views(images(inputs.offset), problem, 2 * problem.taps());
  if (job.inputs[inputs.mask]) mask = as_views(images(inputs.mask), problem, problem.taps());
  const ArrayView& weight = job.input(inputs.weight);
  weights = {matrix_of(weight, weight.strides[1], weight.strides[0]), merged_stride(weight, 2, 3)};
  if (const auto& given = job.inputs[inputs.bias]) bias = matrix_of(*given, 0, given->strides[0]);
}

}  // namespace bevops::deform_conv
