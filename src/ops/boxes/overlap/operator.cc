#include "ops/boxes/overlap/problem.h"

#include <limits>

#include "bevops/boxes_iou_3d.h"
#include "core/runtime/real_type.h"
#include "ops/boxes/common/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using box_overlap::OverlapProblem;

std::vector<Input> box_inputs(const Size& columns) {
  return {
      differentiable({"boxes_a", {"M", columns}, floats()}),
      differentiable({"boxes_b", if_flag("aligned", {"M", columns}, {"N", columns}), floats()})};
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

template <class Options>
void read_options(const Call& call, OverlapProblem& problem) {
  const auto& options = call.options<Options>();
  problem.reading = rotated::BoxReading::of(options);
  problem.aligned = options.aligned;
  problem.wanted = {options.a_grad, options.b_grad};
  if constexpr (requires { options.mode; }) problem.mode = options.mode;
}

// Which options a call has, and where its inputs stand.
struct Form {
  using Reader = void (*)(const Call&, OverlapProblem&);

  Form(const Schema& schema, Reader read_options)
      : read_options(read_options),
        grad(position_of(schema, "grad")),
        boxes{position_of(schema, "boxes_a"), position_of(schema, "boxes_b")} {}

  Reader read_options;
  int grad;
  std::array<int, 2> boxes;
};

template <class Options>
Operator forward(Schema schema) {
  Operator op{.schema = std::move(schema),
              .cpu = box_overlap::cpu(),
              .cuda = BEVOPS_IF_CUDA(box_overlap::cuda())};
  return with_form<Form>(std::move(op), &read_options<Options>);
}

template <class Options>
Operator backward(Schema forward, std::string_view name) {
  const std::vector<Gradient> gradients = {
      {"boxes_a", "grad_a", attribute("a_grad", &Options::a_grad)},
      {"boxes_b", "grad_b", attribute("b_grad", &Options::b_grad)}};
  return with_form<Form>({.schema = backward_of(std::move(forward), name, gradients),
                          .cpu = box_overlap::cpu_backward(),
                          .cuda = BEVOPS_IF_CUDA(box_overlap::cuda_backward())},
                         &read_options<Options>);
}

}  // namespace

OverlapProblem::OverlapProblem(const Call& call) {
  const Form& form = form_of<Form>(call);
  form.read_options(call, *this);
  real = real_type_of(call);
  for (const int side : {0, 1}) {
    boxes[side] = rows_of(call.input(form.boxes[side]));
    counts[side] = call.input(form.boxes[side]).shape[0];
    if (form.grad < 0) continue;
    const ArrayView& given = call.input(form.grad);
    grad[side] = aligned ? matrix_of(given, given.strides[0], 0)
                         : matrix_of(given, given.strides[side], given.strides[1 - side]);
  }
}

const Operator& boxes_overlap_bev_operator() {
  static const Operator op = forward<BoxOverlapOptions>(overlap_schema());
  return op;
}

const Operator& boxes_overlap_bev_backward_operator() {
  static const Operator op =
      backward<BoxOverlapOptions>(overlap_schema(), "boxes_overlap_bev_backward");
  return op;
}

const Operator& boxes_iou_3d_operator() {
  static const Operator op = forward<BoxIou3dOptions>(iou_3d_schema());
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
