#include "core/fail.h"
#include "core/runtime/real_type.h"
#include "core/runtime/scenes.h"
#include "ops/boxes/common/declare.h"
#include "ops/boxes/roi_pool/problem.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using namespace roi_pool;
using rotated::rows_per_scene;

template <class Options>
Schema pool_schema(std::string_view name, std::vector<Attribute> attributes,
                   const std::vector<Output>& outputs) {
  attributes.insert(attributes.end(), {box_3d_format<Options>(), box_origin<Options>(),
                                       attribute("clockwise", &Options::clockwise),
                                       attribute("degrees", &Options::degrees)});
  return {.name = name,
          .inputs = {{"points", with_or_without_batch({"P", "F"}), floats()},
                     differentiable({"features", with_or_without_batch({"P", "C"}), floats()}),
                     {"boxes", with_or_without_batch({"T", 7}), floats()}},
          .attributes = std::move(attributes),
          .outputs = outputs,
          .default_options = Options{}};
}

Schema point_schema() {
  using Options = RoiPointPoolOptions;
  Schema schema = pool_schema<Options>(
      "roi_point_pool", {attribute("count", &Options::count, {.minimum = 0, .required = true})},
      {{"pooled", with_or_without_batch({"T", "count", Size("C") + 3}), widest_float()},
       {"indices", with_or_without_batch({"T", "count"}), fixed(DType::kInt64)}});
  schema.inputs[0].differentiable = true;
  return schema;
}

Schema voxel_schema() {
  using Options = RoiVoxelPoolOptions;
  const Shape cells{"T", element_of("shape", 0), element_of("shape", 1), element_of("shape", 2),
                    "C"};
  return pool_schema<Options>(
      "roi_voxel_pool",
      {integer_list("shape", &Options::shape, 3, {.minimum = 1, .required = true}),
       choice("reduce", &Options::reduce, {"max", "sum", "mean"}),
       attribute("max_points", &Options::max_points, {.minimum = 0})},
      {{"pooled", with_or_without_batch(cells), type_of("features")}});
}

void check_arguments(const Call& call) {
  const ArraySpec& points = call.input(form(call).points);
  const int64_t columns = points.shape[points.rank() - 1];
  if (columns < 3) fail(call.schema().name, "points must have at least 3 columns, got ", columns);
  check_point_count(call, form(call).points, rows_per_scene(points));
  if (!form(call).has_cells) return;
  const Dims& shape = call.options<RoiVoxelPoolOptions>().shape;
  if (approximate_product(shape[0], shape[1], shape[2]) > INT32_MAX)
    fail(call.schema().name, "shape must have at most ", INT32_MAX, " cells, got ",
         to_string(shape));
}

Operator with_cells(Schema schema) {
  return with_form<Form>(
      {std::move(schema), check_arguments, nullptr, cpu_cells(), BEVOPS_IF_CUDA(cuda_cells())},
      true);
}

}  // namespace

PoolProblem::PoolProblem(Plan& plan, const Call& call)
    : real(real_type_of(call)),
      scenes(rotated::scenes_in(call.input(form(call).points))),
      points(rows_per_scene(call.input(form(call).points))),
      boxes(rows_per_scene(call.input(form(call).boxes))) {
  const ArraySpec& features = call.input(form(call).features);
  channels = features.shape[features.rank() - 1];
  if (!form(call).has_cells) {
    const auto& options = call.options<RoiPointPoolOptions>();
    reading = rotated::BoxReading::of(options);
    most_points = options.count.value();
    return;
  }
  const auto& options = call.options<RoiVoxelPoolOptions>();
  reading = rotated::BoxReading::of(options);
  most_points = std::min(options.max_points.value_or(points), points);
  std::ranges::copy(options.shape, shape);
  cells = shape[0] * shape[1] * shape[2];
  reduce = options.reduce;
  if (form(call).grad < 0) return;
  const int last = call.input(form(call).grad).rank() - 1;
  with_merged_axes(plan, call, form(call).grad, last - 3, last - 1);
}

ConstImages roi_pool::cell_grads(const PoolProblem& problem, const Job& job) {
  const ArrayView& grad = job.input(form(job.call).grad);
  const int last = grad.rank() - 1;
  return {matrix_of(grad, merged_stride(grad, last - 3, last - 1), grad.strides[last]),
          grad.strides[0], std::max<int64_t>(problem.boxes, 1), grad.strides[last - 4]};
}

const Operator& roi_point_pool_operator() {
  static const Operator op = with_form<Form>(
      {point_schema(), check_arguments, nullptr, cpu_points(), BEVOPS_IF_CUDA(cuda_points())},
      false);
  return op;
}

const Operator& roi_voxel_pool_operator() {
  static const Operator op = with_cells(voxel_schema());
  return op;
}

const Operator& roi_voxel_pool_backward_operator() {
  static const Operator op =
      with_cells(backward_of(voxel_schema(), "roi_voxel_pool_backward",
                             {{"features", "grad_features",
                               attribute("features_grad", &RoiVoxelPoolOptions::features_grad)}}));
  return op;
}

Call roi_point_pool_call(const RoiPoolInputs& inputs, const RoiPointPoolOptions& options) {
  return {roi_point_pool_operator(), {inputs.points, inputs.features, inputs.boxes}, options};
}

Call roi_voxel_pool_call(const RoiPoolInputs& inputs, const RoiVoxelPoolOptions& options) {
  return {roi_voxel_pool_operator(), {inputs.points, inputs.features, inputs.boxes}, options};
}

Call roi_voxel_pool_backward_call(const ArrayView& grad, const RoiPoolInputs& inputs,
                                  const RoiVoxelPoolOptions& options) {
  const auto& [points, features, boxes] = inputs;
  return {roi_voxel_pool_backward_operator(), {grad, points, features, boxes}, options};
}

}  // namespace bevops
