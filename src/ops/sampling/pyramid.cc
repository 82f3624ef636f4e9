#include "ops/sampling/pyramid.h"

#include "core/declare.h"
#include "core/dispatch.h"
#include "core/fail.h"

namespace bevops::pyramid {

DType real_type(const Call& call, Inputs inputs) {
  const ArraySpec& value = call.input(inputs.value);
  if (value.shape[1] >= 1 << 22) return DType::kFloat64;
  return real_type_for(value.dtype, real_type_for(call.input(inputs.weights).dtype,
                                                  call.input(inputs.locations).dtype));
}

Schema attention_schema(std::string_view name, std::vector<DType> location_types) {
  using namespace declare;
  return {
      .name = name,
      .inputs =
          {{"value", {"B", "K", "H", "D"}, floats()},
           {.name = "spatial_shapes", .shape = {"L", 2}, .types = integers(), .metadata = true},
           {.name = "level_start_index", .shape = {"L"}, .types = integers(), .metadata = true},
           {"sampling_locations", {"B", "Q", "H", "L", "P", 2}, std::move(location_types)},
           {"attention_weights", {"B", "Q", "H", "L", "P"}, floats()}},
      .outputs = {{"output", {"B", "Q", product("H", "D")}, type_of("value")}},
  };
}

SamplingProblem attention_problem(Plan& plan, const Call& call, Inputs inputs) {
  with_joinable_axes(plan, call, inputs.locations, 3, 5);
  with_joinable_axes(plan, call, inputs.weights, 3, 4);
  const ArraySpec& value = call.input(inputs.value);
  return {
      .images = value.shape[0] * value.shape[2],
      .adjacent_images = value.shape[2],
      .same_in_batch = repeats_along(value, 0, 0),
      .same_when_adjacent = repeats_along(value, 2, 2),
      .pixels = value.shape[1],
      .channels = value.shape[3],
      .samples = call.input(inputs.weights).shape[1],
      .real = real_type(call, inputs),
      .features = {value.dtype, value.strides[3]},
      .sample_values = {value.dtype, 1},
      .feature_grads = {value.dtype, 1},
  };
}

void make_backward(SamplingProblem& problem, const Call& call, bool feature_grad,
                   bool deterministic) {
  const ArraySpec& grad = call.input(kBackward.grad);
  problem.sample_values = {grad.dtype, grad.strides[2]};
  problem.backward = true;
  problem.feature_grad = feature_grad;
  problem.deterministic = deterministic;
}

void check_levels_on_host(const Call& call, Inputs inputs) {
  const ArrayView& shapes = call.input(inputs.spatial_shapes);
  const ArrayView& starts = call.input(inputs.level_start_index);
  if (!shapes.device.is_cpu() || !starts.device.is_cpu()) return;
  const Levels levels(shapes, starts);
  const int64_t keys = call.input(inputs.value).shape[1];
  for (int64_t index = 0; index < levels.size(); ++index) {
    const Level level = levels[index];
    if (level.fits(keys)) continue;
    fail(call.schema().name,
         "spatial_shapes and level_start_index must give levels of at least 1 x 1 within the ",
         keys, " keys of ", call.schema().inputs[inputs.value].name, ", got level ", index, " of ",
         level.height, " x ", level.width, " from key ", level.start);
  }
}

}  // namespace bevops::pyramid
