#include "ops/boxes_overlap_bev/overlap.h"

#include <limits>

#include "bevops/boxes_iou_3d.h"
#include "core/dispatch.h"
#include "core/fail.h"
#include "ops/boxes/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;

std::vector<Input> box_inputs(const Size& columns) {
  return {{"boxes_a", {"M", columns}, floats()},
          {"boxes_b", if_flag("aligned", {"M", columns}, {"N", columns}), floats()}};
}

Output pair_output(std::string_view name) {
  return {name, if_flag("aligned", {"M"}, {"M", "N"}), widest_float()};
}

Schema overlap_schema() {
  using Options = BoxOverlapOptions;
  return {
      .name = "boxes_overlap_bev",
      .inputs = box_inputs(box_columns()),
      .attributes = {box_format<Options>(),
                     choice("mode", &Options::mode, {"overlap", "iou", "iof"}),
                     attribute("clockwise", &Options::clockwise),
                     attribute("aligned", &Options::aligned),
                     attribute("margin", &Options::margin, {0, std::numeric_limits<float>::max()}),
                     attribute("degrees", &Options::degrees)},
      .outputs = {pair_output("overlap")},
      .default_options = Options{},
  };
}

Schema iou_3d_schema() {
  using Options = BoxIou3dOptions;
  return {
      .name = "boxes_iou_3d",
      .inputs = box_inputs(7),
      .attributes = {box_3d_format<Options>(), box_origin<Options>(),
                     attribute("clockwise", &Options::clockwise),
                     attribute("aligned", &Options::aligned),
                     attribute("degrees", &Options::degrees)},
      .outputs = {pair_output("iou")},
      .default_options = Options{},
  };
}

Operator forward(Schema schema) {
  return {.schema = std::move(schema),
          .cpu = box_overlap::cpu(),
          .cuda = BEVOPS_IF_CUDA(box_overlap::cuda())};
}

void check_aligned_counts(const Call& call) {
  const box_overlap::OverlapProblem problem(call);
  if (!problem.aligned || problem.counts[0] == problem.counts[1]) return;
  fail(call.schema().name, "boxes_b must have ", problem.counts[0], " rows like boxes_a, got ",
       problem.counts[1]);
}

// Not backward_of, which adds an option `deterministic`: these always are.
template <class Options>
Operator backward(Schema schema, std::string_view name) {
  const Shape pairs = schema.outputs.front().shape;
  schema.name = name;
  // An output's shape can follow only one flag, so b's has N rows, aligned or not.
  schema.inputs[1].shape.flag = {};
  schema.outputs = {{"grad_a", if_wanted("a_grad", schema.inputs[0].shape), type_of("boxes_a")},
                    {"grad_b", if_wanted("b_grad", schema.inputs[1].shape), type_of("boxes_b")}};
  schema.inputs.insert(schema.inputs.begin(), {"grad", pairs, floats()});
  schema.attributes.push_back(attribute("a_grad", &Options::a_grad));
  schema.attributes.push_back(attribute("b_grad", &Options::b_grad));
  return {.schema = std::move(schema),
          .check_arguments = check_aligned_counts,
          .cpu = box_overlap::cpu_backward(),
          .cuda = BEVOPS_IF_CUDA(box_overlap::cuda_backward())};
}

}  // namespace

box_overlap::OverlapProblem::OverlapProblem(const Call& call) {
  const auto read = [this](const auto& options) {
    reading = rotated::BoxReading::of(options);
    aligned = options.aligned;
    wanted = {options.a_grad, options.b_grad};
  };
  if (call.schema().default_options.type() == typeid(BoxOverlapOptions)) {
    read(call.options<BoxOverlapOptions>());
    mode = call.options<BoxOverlapOptions>().mode;
  } else {
    read(call.options<BoxIou3dOptions>());
  }
  for (const auto& input : call.inputs()) real = real_type_for(real, input->dtype);

  const int first = static_cast<int>(call.inputs().size()) - 2;
  for (const int side : {0, 1}) {
    boxes[side] = rows_of(call.input(first + side));
    counts[side] = call.input(first + side).shape[0];
    if (first == 0) continue;
    const ArrayView& given = call.input(0);
    grad[side] = aligned ? matrix_of(given, given.strides[0], 0)
                         : matrix_of(given, given.strides[side], given.strides[1 - side]);
  }
}

const Operator& boxes_overlap_bev_operator() {
  static const Operator op = forward(overlap_schema());
  return op;
}

const Operator& boxes_overlap_bev_backward_operator() {
  static const Operator op =
      backward<BoxOverlapOptions>(overlap_schema(), "boxes_overlap_bev_backward");
  return op;
}

const Operator& boxes_iou_3d_operator() {
  static const Operator op = forward(iou_3d_schema());
  return op;
}

const Operator& boxes_iou_3d_backward_operator() {
  static const Operator op = backward<BoxIou3dOptions>(iou_3d_schema(), "boxes_iou_3d_backward");
  return op;
}

Call boxes_overlap_bev_call(const ArrayView& boxes_a, const ArrayView& boxes_b,
                            const BoxOverlapOptions& options) {
  return {boxes_overlap_bev_operator(), {boxes_a, boxes_b}, options};
}

Call boxes_overlap_bev_backward_call(const ArrayView& grad, const ArrayView& boxes_a,
                                     const ArrayView& boxes_b, const BoxOverlapOptions& options) {
  return {boxes_overlap_bev_backward_operator(), {grad, boxes_a, boxes_b}, options};
}

Call boxes_iou_3d_call(const ArrayView& boxes_a, const ArrayView& boxes_b,
                       const BoxIou3dOptions& options) {
  return {boxes_iou_3d_operator(), {boxes_a, boxes_b}, options};
}

Call boxes_iou_3d_backward_call(const ArrayView& grad, const ArrayView& boxes_a,
                                const ArrayView& boxes_b, const BoxIou3dOptions& options) {
  return {boxes_iou_3d_backward_operator(), {grad, boxes_a, boxes_b}, options};
}

}  // namespace bevops
