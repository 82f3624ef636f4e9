// The deformable operators as SamplingProblems.
#include "ops/sampling/deformable/problem.h"

namespace bevops::deformable {
namespace {

using namespace pyramid;

// Cameras round a vehicle overlap a little.
constexpr double kCamerasThatSeeAPoint = 1.2;

SamplingProblem aggregation_problem(Plan& plan, const Call& call, int64_t groups) {
  with_joinable_axes(plan, call, form(call).locations, 2, 4);
  const Dims weights = with_joinable_axes(plan, call, form(call).weights, 1, 4).shape;
  const ArraySpec& features = call.input(form(call).value);
  return {
      .images = checked_product(features.shape[0], groups),
      .adjacent_images = groups,
      .same_in_batch = repeats_along(features, 0, 0),
      .same_when_adjacent = repeats_along(features, 2, 2),
      .pixels = features.shape[1],
      .channels = features.shape[2] / groups,
      .samples = weights[1],
      .inside_share =
          kCamerasThatSeeAPoint / std::max(approximate_product(weights[3]), kCamerasThatSeeAPoint),
      .real = real_type(call),
      .features = {features.dtype, features.strides[2]},
      .sample_values = {features.dtype, 1},
      .feature_grads = {features.dtype, 1},
  };
}

SamplingProblem describe(Plan& plan, const Call& call) {
  const Points points(call);
  SamplingProblem problem = points.aggregates ? aggregation_problem(plan, call, points.heads)
                                              : attention_problem(plan, call);
  problem.taps = checked_product(points.count, kTapsPerPoint);
  return problem;
}

template <class AnyArray>
auto features_of(const AnyArray& array, const ArraySpec& spec, const Points& points) {
  return points.aggregates ? joined_heads_of(array, spec, points.heads) : heads_of(array, spec);
}

// Of locations or weights. Aggregation's locations have no axis of groups: all share them.
template <class AnyArray>
auto parameters_of(const AnyArray& array, const ArraySpec& spec, const Points& points) {
  if (!points.aggregates) return heads_of(array, spec);
  return BasicImages{matrix_of(array, spec.strides[1], merged_stride(spec, 2, 4)), spec.strides[0],
                     points.heads, spec.rank() == 6 ? spec.strides[5] : 0};
}

}  // namespace

Points::Points(const Call& call) : aggregates(form(call).aggregates) {
  const Dims& weights = call.input(form(call).weights).shape;
  if (aggregates) {
    // Groups with neither channels nor weights would cost time, however many there are.
    const bool empty = call.input(form(call).value).shape[2] == 0 &&
                       call.input(form(call).weights).elements() == 0;
    heads = empty ? 1 : weights[5];
    locations = checked_product(weights[2], weights[3]);
    location_run = weights[4];
  } else {
    heads = weights[2];
    locations = checked_product(weights[3], weights[4]);
    level_run = weights[4];
  }
  count = checked_product(locations, location_run);
}

SamplingProblem forward_problem(Plan& plan, const Call& call) { return describe(plan, call); }

SamplingProblem backward_problem(Plan& plan, const Call& call) {
  const auto& options = call.options<DeformableBackwardOptions>();
  const Points points(call);
  SamplingProblem problem = describe(plan, call);
  make_backward(problem, call, options.features_grad, options.deterministic);
  if (options.locations_grad) {
    problem.parameters[kLocations] = {checked_product(points.locations, 2),
                                      points.aggregates ? points.heads : 1};
  }
  if (options.weights_grad) problem.parameters[kWeights].count = points.count;
  return problem;
}

Operands operands_of(const Job& job) {
  const Points points(job.call);
  const ArrayView& features = job.input(form(job.call).value);
  const ArrayView& locations = job.input(form(job.call).locations);
  const ArrayView& weights = job.input(form(job.call).weights);
  return {features_of(features, features, points), parameters_of(locations, locations, points),
          parameters_of(weights, weights, points)};
}

Images output_of(const Job& job) {
  return joined_heads_of(job.outputs[0], job.outputs[0].spec, Points(job.call).heads);
}

SamplingGradients gradients_of(const Job& job) {
  const auto& options = job.call.options<DeformableBackwardOptions>();
  const Points points(job.call);
  const ArrayView& grad = job.input(form(job.call).grad);
  const auto& outputs = job.outputs;
  SamplingGradients gradients{.output = joined_heads_of(grad, grad, points.heads)};
  if (options.features_grad) gradients.features = features_of(outputs[0], outputs[0].spec, points);
  if (options.locations_grad)
    gradients.parameters[kLocations] = parameters_of(outputs[1], outputs[1].spec, points);
  if (options.weights_grad)
    gradients.parameters[kWeights] = parameters_of(outputs[2], outputs[2].spec, points);
  return gradients;
}

}  // namespace bevops::deformable
