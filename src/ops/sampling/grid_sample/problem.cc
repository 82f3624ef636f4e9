// grid_sample as a SamplingProblem.
#include "ops/sampling/grid_sample/problem.h"
#include "core/views/dispatch.h"
#include "ops/sampling/grid_sample/axis.h"

namespace bevops::grid_sampling {
namespace {

ChannelLayout layout_of(const ArraySpec& images) {
  return {images.dtype, images.strides[1], {images, 2, images.rank() - 1}};
}

int64_t size_of_axes(const ArraySpec& array, int first, int count) {
  int64_t size = 1;
  for (int axis = first; axis < first + count; ++axis)
    size = checked_product(size, array.shape[axis]);
  return size;
}

SamplingProblem describe(Plan& plan, const Call& call, bool reads_input) {
  const int rank = call.input(form(call).input).rank() - 2;
  const ArraySpec grid = with_joinable_axes(plan, call, form(call).grid, 1, rank);
  const int64_t samples = size_of_axes(grid, 1, rank);
  const int64_t taps = with_sample_shape(
      call, []<int kTaps, int kRank>() { return Axes<float, kTaps, kRank>::kTapsPerSample; });
  const int64_t pixels = size_of_axes(call.input(form(call).input), 2, rank);
  const ArraySpec input =
      with_joinable_axes(plan, call, form(call).input, 2, rank + 1,
                         /*seldom_read=*/!reads_input || samples < pixels / taps);
  const DType real = needs_double(input) ? DType::kFloat64 : real_type_for(input.dtype, grid.dtype);
  return {
      .images = input.shape[0],
      .same_in_batch = repeats_along(input, 0, 0),
      .pixels = pixels,
      .channels = input.shape[1],
      .samples = samples,
      .taps = taps,
      .real = real,
      .location_bytes = rank * size_of(real),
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
  const int rank = call.input(form(call).input).rank() - 2;
  problem.sample_values = layout_of(with_joinable_axes(plan, call, form(call).grad, 2, rank + 1));
  problem.backward = true;
  problem.feature_grad = options.input_grad;
  problem.feature_grads = layout_of(call.outputs()[0]);
  problem.parameters[0].count = grid_grad ? rank : 0;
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
