// grid_sample as a SamplingProblem.
#include <algorithm>

#include "core/views/dispatch.h"
#include "ops/sampling/grid_sample/problem.h"

namespace bevops::grid_sampling {
namespace {

DType real_type(const ArraySpec& input, const ArraySpec& grid) {
  // Float lanes count a side's pixels exactly, and the int32 lanes beside them an image's.
  const int64_t height = input.shape[2];
  const int64_t width = input.shape[3];
  const bool huge = std::max(height, width) >= 1 << 22 || height * width > INT32_MAX;
  return huge ? DType::kFloat64 : real_type_for(input.dtype, grid.dtype);
}

ChannelLayout layout_of(const ArraySpec& images) {
  return {images.dtype, images.strides[1], {images, 2, 3}};
}

SamplingProblem describe(Plan& plan, const Call& call, bool reads_input) {
  const ArraySpec grid = with_joinable_axes(plan, call, form(call).grid, 1, 2);
  const int64_t samples = grid.shape[1] * grid.shape[2];
  const int64_t taps = with_taps_per_axis(call.options<GridSampleOptions>().mode,
                                          []<int kTaps>() { return kTaps * kTaps; });
  const int64_t pixels =
      call.input(form(call).input).shape[2] * call.input(form(call).input).shape[3];
  const ArraySpec input =
      with_joinable_axes(plan, call, form(call).input, 2, 3,
                         /*seldom_read=*/!reads_input || samples < pixels / taps);
  const DType real = real_type(input, grid);
  return {
      .images = input.shape[0],
      .same_in_batch = repeats_along(input, 0, 0),
      .pixels = pixels,
      .channels = input.shape[1],
      .samples = samples,
      .taps = taps,
      .real = real,
      .location_bytes = 2 * size_of(real),
      .features = layout_of(input),
  };
}

}  // namespace

SamplingProblem forward_problem(Plan& plan, const Call& call) {
  SamplingProblem problem = describe(plan, call, /*reads_input=*/true);
  problem.sample_values = layout_of(call.outputs()[0]);
  return problem;
}

SamplingProblem backward_problem(Plan& plan, const Call& call) {
  const auto& options = call.options<GridSampleOptions>();
  const bool grid_grad = options.grid_grad && options.mode != Interpolation::kNearest;
  SamplingProblem problem = describe(plan, call, /*reads_input=*/grid_grad);
  problem.sample_values = layout_of(with_joinable_axes(plan, call, form(call).grad, 2, 3));
  problem.backward = true;
  problem.feature_grad = options.input_grad;
  problem.feature_grads = layout_of(call.outputs()[0]);
  problem.parameters[0].count = grid_grad ? 2 : 0;
  problem.deterministic = options.deterministic;
  return problem;
}

SamplingGradients gradients_of(const Job& job) {
  const auto& options = job.call.options<GridSampleOptions>();
  const ArrayView& grad = job.input(form(job.call).grad);
  SamplingGradients gradients{.output = images_of(grad, grad)};
  if (options.input_grad) gradients.features = images_of(job.outputs[0], job.outputs[0].spec);
  if (options.grid_grad) gradients.parameters[0] = points_of(job.outputs[1], job.outputs[1].spec);
  return gradients;
}

}  // namespace bevops::grid_sampling
