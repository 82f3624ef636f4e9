#include "ops/points_in_boxes/points_in_boxes.h"

#include "core/fail.h"
#include "ops/boxes/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = PointsInBoxesOptions;

void check_arguments(const Call& call) {
  const int64_t columns = call.input(containment::kPoints).shape[2];
  if (columns < 3) fail(call.schema().name, "points must have at least 3 columns, got ", columns);
}

Operator make_operator(std::string_view name, const Output& output) {
  return {
      .schema = {.name = name,
                 .inputs = {{"points", {"B", "P", "F"}, floats()},
                            {"boxes", {"B", "T", 7}, floats()}},
                 .attributes = {box_3d_format<Options>(), box_origin<Options>(),
                                attribute("clockwise", &Options::clockwise),
                                attribute("degrees", &Options::degrees)},
                 .outputs = {output},
                 .default_options = Options{}},
      .check_arguments = check_arguments,
      .cpu = containment::cpu(),
      .cuda = BEVOPS_IF_CUDA(containment::cuda()),
  };
}

Call make_call(const Operator& op, const ArrayView& points, const ArrayView& boxes,
               const Options& options) {
  if (!lacks_batch(points) || !lacks_batch(boxes)) return {op, {points, boxes}, options};
  return {op, {as_batch_of_one(points), as_batch_of_one(boxes)}, options};
}

Array run_like(const ArrayView& points, const Call& call, const Context& context) {
  Array result = call.run(context)[0];
  if (!lacks_batch(points)) return result;
  Dims shape;
  for (int axis = 1; axis < result.spec.rank(); ++axis) shape.push_back(result.spec.shape[axis]);
  result.spec = {result.spec.dtype, shape, {}, result.spec.device};
  return result;
}

}  // namespace

const Operator& points_in_boxes_operator() {
  static const Operator op =
      make_operator("points_in_boxes", {"indices", {"B", "P"}, fixed(DType::kInt64)});
  return op;
}

const Operator& points_in_boxes_all_operator() {
  static const Operator op =
      make_operator("points_in_boxes_all", {"inside", {"B", "P", "T"}, fixed(DType::kBool)});
  return op;
}

Call points_in_boxes_call(const ArrayView& points, const ArrayView& boxes, const Options& options) {
  return make_call(points_in_boxes_operator(), points, boxes, options);
}

Call points_in_boxes_all_call(const ArrayView& points, const ArrayView& boxes,
                              const Options& options) {
  return make_call(points_in_boxes_all_operator(), points, boxes, options);
}

Array points_in_boxes(const ArrayView& points, const ArrayView& boxes, const Options& options,
                      const Context& context) {
  return run_like(points, points_in_boxes_call(points, boxes, options), context);
}

Array points_in_boxes_all(const ArrayView& points, const ArrayView& boxes, const Options& options,
                          const Context& context) {
  return run_like(points, points_in_boxes_all_call(points, boxes, options), context);
}

}  // namespace bevops
