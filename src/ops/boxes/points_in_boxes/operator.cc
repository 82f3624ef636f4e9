#include "ops/boxes/points_in_boxes/problem.h"

#include "core/fail.h"
#include "ops/boxes/common/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = PointsInBoxesOptions;

void check_arguments(const Call& call) {
  const ArraySpec& points = call.input(containment::kPoints);
  const int64_t columns = points.shape[points.rank() - 1];
  if (columns < 3) fail(call.schema().name, "points must have at least 3 columns, got ", columns);
}

Operator make_operator(std::string_view name, containment::Form form, const Output& output) {
  return {
      .schema = {.name = name,
                 .inputs = {{"points", with_or_without_batch({"P", "F"}), floats()},
                            {"boxes", with_or_without_batch({"T", 7}), floats()}},
                 .attributes = {box_3d_format<Options>(), box_origin<Options>(),
                                attribute("clockwise", &Options::clockwise),
                                attribute("degrees", &Options::degrees)},
                 .outputs = {output},
                 .default_options = Options{}},
      .check_arguments = check_arguments,
      .cpu = containment::cpu(),
      .cuda = BEVOPS_IF_CUDA(containment::cuda()),
      .form = form,
  };
}

// The outputs of a Call always have the batch axis.
Call make_call(const Operator& op, const ArrayView& points, const ArrayView& boxes,
               const Options& options) {
  if (!lacks_batch(points) || !lacks_batch(boxes)) return {op, {points, boxes}, options};
  return {op, {as_batch_of_one(points), as_batch_of_one(boxes)}, options};
}

}  // namespace

const Operator& points_in_boxes_operator() {
  static const Operator op =
      make_operator("points_in_boxes", containment::Form::kFirstBox,
                    {"indices", with_or_without_batch({"P"}), fixed(DType::kInt64)});
  return op;
}

const Operator& points_in_boxes_all_operator() {
  static const Operator op =
      make_operator("points_in_boxes_all", containment::Form::kEveryBox,
                    {"inside", with_or_without_batch({"P", "T"}), fixed(DType::kBool)});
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
  return Call(points_in_boxes_operator(), {points, boxes}, options).run(context)[0];
}

Array points_in_boxes_all(const ArrayView& points, const ArrayView& boxes, const Options& options,
                          const Context& context) {
  return Call(points_in_boxes_all_operator(), {points, boxes}, options).run(context)[0];
}

}  // namespace bevops
