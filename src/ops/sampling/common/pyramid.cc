#include "ops/sampling/common/pyramid.h"

#include "core/fail.h"
#include "core/schema/declare.h"
#include "core/views/dispatch.h"

namespace bevops::pyramid {

Form::Form(const Schema& schema, bool aggregates)
    : aggregates(aggregates),
      grad(position_of(schema, "grad")),
      value(position_of(schema, aggregates ? "features" : "value")),
      spatial_shapes(position_of(schema, "spatial_shapes")),
      level_start_index(position_of(schema, "level_start_index")),
      locations(position_of(schema, "sampling_locations")),
      weights(position_of(schema, aggregates ? "weights" : "attention_weights")) {}

DType real_type(const Call& call) {
  const ArraySpec& value = call.input(form(call).value);
  if (value.shape[1] >= 1 << 22) return DType::kFloat64;
  return real_type_for(value.dtype, real_type_for(call.input(form(call).weights).dtype,
                                                  call.input(form(call).locations).dtype));
}

Schema attention_schema(std::string_view name, std::vector<DType> location_types) {
  using namespace declare;
  return {
      .name = name,
      .inputs =
          {narrowed_by_autocast(differentiable({"value", {"B", "K", "H", "D"}, floats()})),
           {.name = "spatial_shapes", .shape = {"L", 2}, .types = integers(), .metadata = true},
           {.name = "level_start_index", .shape = {"L"}, .types = integers(), .metadata = true},
           {"sampling_locations", {"B", "Q", "H", "L", "P", 2}, std::move(location_types)},
           differentiable({"attention_weights", {"B", "Q", "H", "L", "P"}, floats()})},
      .outputs = {{"output", {"B", "Q", Size("H") * "D"}, type_of("value")}},
  };
}

SamplingProblem attention_problem(Plan& plan, const Call& call) {
  with_joinable_axes(plan, call, form(call).locations, 3, 5);
  with_joinable_axes(plan, call, form(call).weights, 3, 4);
  const ArraySpec& value = call.input(form(call).value);
  return {
      .images = value.shape[0] * value.shape[2],
      .adjacent_images = value.shape[2],
      .same_in_batch = repeats_along(value, 0, 0),
      .same_when_adjacent = repeats_along(value, 2, 2),
      .pixels = value.shape[1],
      .channels = value.shape[3],
      .samples = call.input(form(call).weights).shape[1],
      .real = real_type(call),
      .features = {value.dtype, value.strides[3]},
      .sample_values = {value.dtype, 1},
      .feature_grads = {value.dtype, 1},
  };
}

void make_backward(SamplingProblem& problem, const Call& call, bool feature_grad,
                   bool deterministic) {
  const ArraySpec& grad = call.input(form(call).grad);
  problem.sample_values = {grad.dtype, grad.strides[2]};
  problem.backward = true;
  problem.feature_grad = feature_grad;
  problem.deterministic = deterministic;
}

void check_levels_on_host(const Call& call) {
  const ArrayView& shapes = call.input(form(call).spatial_shapes);
  const ArrayView& starts = call.input(form(call).level_start_index);
  if (!shapes.device.is_cpu() || !starts.device.is_cpu()) return;
  const Levels levels(shapes, starts);
  const int64_t keys = call.input(form(call).value).shape[1];
  for (int64_t index = 0; index < levels.size(); ++index) {
    const Level level = levels[index];
    if (level.fits(keys)) continue;
    fail(call.schema().name,
         "spatial_shapes and level_start_index must give levels of at least 1 x 1 within the ",
         keys, " keys of ", call.schema().inputs[form(call).value].name, ", got level ", index,
         " of ", level.height, " x ", level.width, " from key ", level.start);
  }
}

}  // namespace bevops::pyramid
