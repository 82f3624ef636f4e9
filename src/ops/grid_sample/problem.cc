// grid_sample as a SamplingProblem.
#include <algorithm>

#include "core/dispatch.h"
#include "ops/grid_sample/grid_sample.h"

namespace bevops::grid_sampling {
namespace {

DType real_type(const ArraySpec& input, const ArraySpec& grid) {
  // Float lanes count a side's pixels exactly, and the int32 lanes beside them an image's.
  const int64_t height = input.shape[2];
  const int64_t width = input.shape[3];
  const bool huge = std::max(height, width) >= 1 << 22 || height * width > INT32_MAX;
  return huge ? DType::kFloat64 : real_type_for(input.dtype, grid.dtype);
}

ChannelLayout layout_of(const ArraySpec& images) { return {images.dtype, images.strides[1]}; }

SamplingProblem describe(Plan& plan, const Call& call, Inputs inputs) {
  const ArraySpec input = with_merged_axes(plan, call, inputs.input, 2, 3);
  const ArraySpec grid = with_merged_axes(plan, call, inputs.grid, 1, 2);
  const DType real = real_type(input, grid);
  return {
      .images = input.shape[0],
      .pixels = input.shape[2] * input.shape[3],
      .channels = input.shape[1],
      .samples = grid.shape[1] * grid.shape[2],
      .taps = with_taps_per_axis(call.options<GridSampleOptions>().mode,
                                 []<int kTaps>() { return kTaps * kTaps; }),
      .real = real,
      .location_bytes = 2 * size_of(real),
      .features = layout_of(input),
  };
}

}  // namespace

SamplingProblem forward_problem(Plan& plan, const Call& call) {
  SamplingProblem problem = describe(plan, call, kForward);
  problem.sample_values = layout_of(call.outputs()[0]);
  return problem;
}

SamplingProblem backward_problem(Plan& plan, const Call& call) {
  const auto& options = call.options<GridSampleOptions>();
  SamplingProblem problem = describe(plan, call, kBackward);
  problem.sample_values = layout_of(with_merged_axes(plan, call, kBackward.grad, 2, 3));
  problem.backward = true;
  problem.feature_grad = options.input_grad;
  problem.feature_grads = layout_of(call.outputs()[0]);
  problem.parameters[0].count =
      options.grid_grad && options.mode != Interpolation::kNearest ? 2 : 0;
  problem.deterministic = options.deterministic;
  return problem;
}

SamplingGradients gradients_of(const Job& job) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& grad = job.input(kBackward.grad);
  SamplingGradients gradients{.output = images_of(grad, grad)};
  if (options.input_grad) gradients.features = images_of(job.outputs[0], job.outputs[0].spec);
  if (options.grid_grad) gradients.parameters[0] = points_of(job.outputs[1], job.outputs[1].spec);
  return gradients;
}

}  // namespace bevops::grid_sampling
