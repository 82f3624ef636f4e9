#include "core/schema/declare.h"
#include "ops/registry.h"
#include "ops/voxels/sparse_conv/problem.h"

namespace bevops {
namespace {

using namespace declare;
using sparse::conv::Form;
using sparse::conv::form;
using Options = SparseConvOptions;

Schema forward_schema() {
  const Shape weight = by_rank({{"Cout", "K0", "C"},
                                {"Cout", "K0", "K1", "C"},
                                {"Cout", "K0", "K1", "K2", "C"},
                                {"Cout", "K0", "K1", "K2", "K3", "C"}});
  const Shape features = if_flag("inverse", {"M", "C"}, {"N", "C"});
  return {
      .name = "sparse_conv",
      .inputs = {narrowed_by_autocast(differentiable({"features", features, floats()})),
                 differentiable({"weight", weight, floats()}),
                 {"neighbors", {"M", "K"}, integers()},
                 differentiable({"bias", {"Cout"}, floats(), /*optional=*/true})},
      .attributes = {attribute("inverse", &Options::inverse),
                     attribute("rows", &Options::rows, {.minimum = 0})},
      .outputs = {{"output", if_flag("inverse", {"rows", "Cout"}, {"M", "Cout"}),
                   type_of("features")}},
      .default_options = Options{},
  };
}

Schema backward_schema() {
  Schema schema = backward_of(
      forward_schema(), "sparse_conv_backward",
      {{"features", "grad_features", attribute("features_grad", &Options::features_grad)},
       {"weight", "grad_weight", attribute("weight_grad", &Options::weight_grad)},
       {"bias", "grad_bias", attribute("bias_grad", &Options::bias_grad)}});
  schema.outputs.back().type = widest_float();  // there may be no bias to take it from
  return schema;
}

int64_t taps_of(const ArraySpec& weight) {
  int64_t taps = 1;
  for (int axis = 1; axis < weight.rank() - 1; ++axis)
    taps = checked_product(taps, weight.shape[axis]);
  return taps;
}

void check_arguments(const Call& call) {
  const ArraySpec& weight = call.input(form(call).weight);
  const int64_t taps = taps_of(weight);
  if (taps == 0 || taps > sparse::kMaxTaps) {
    fail(call.schema().name, "weight must have from 1 to ", sparse::kMaxTaps, " taps, got shape ",
         to_string(weight.shape));
  }
  if (const int64_t columns = call.input(form(call).neighbors).shape[1]; columns % taps != 0) {
    fail(call.schema().name, "neighbors must have a column for each of the ", taps,
         " taps of weight, got ", columns);
  }
}

}  // namespace

namespace sparse::conv {

ConvProblem::ConvProblem(Plan& plan, const Call& call) : real(real_type_of(call)) {
  const auto& options = call.options<Options>();
  const ArraySpec& features = call.input(form(call).features);
  const ArraySpec& weight = call.input(form(call).weight);
  with_merged_axes(plan, call, form(call).weight, 1, weight.rank() - 2);
  table = {plan, call, form(call).neighbors, taps_of(weight),
           options.inverse ? options.rows : features.shape[0]};
  direction = options.inverse ? Direction::kAgainst : Direction::kAlong;
  in_channels = features.shape[1];
  out_channels = weight.shape[0];
}

ConstImages weights_of(const Job& job) {
  const ArrayView& weight = job.input(form(job.call).weight);
  const int last = weight.rank() - 1;
  return {matrix_of(weight, weight.strides[last], weight.strides[0]),
          merged_stride(weight, 1, last - 1)};
}

ConstMatrix bias_of(const Job& job) {
  const auto& bias = job.inputs[form(job.call).bias];
  return bias ? matrix_of(*bias, 0, bias->strides[0]) : ConstMatrix{};
}

}  // namespace sparse::conv

const Operator& sparse_conv_operator() {
  static const Operator op =
      with_form<Form>({.schema = forward_schema(),
                       .check_arguments = check_arguments,
                       .cpu = sparse::conv::cpu_forward(),
                       .cuda = BEVOPS_IF_CUDA(sparse::conv::cuda_forward())});
  return op;
}

const Operator& sparse_conv_backward_operator() {
  static const Operator op =
      with_form<Form>({.schema = backward_schema(),
                       .check_arguments = check_arguments,
                       .cpu = sparse::conv::cpu_backward(),
                       .cuda = BEVOPS_IF_CUDA(sparse::conv::cuda_backward())});
  return op;
}

Call sparse_conv_call(const SparseConvInputs& inputs, const Options& options) {
  const auto& [features, weight, neighbors, bias] = inputs;
  return {sparse_conv_operator(), {features, weight, neighbors, bias}, options};
}

Call sparse_conv_backward_call(const ArrayView& grad, const SparseConvInputs& inputs,
                               const Options& options) {
  const auto& [features, weight, neighbors, bias] = inputs;
  return {sparse_conv_backward_operator(), {grad, features, weight, neighbors, bias}, options};
}

}  // namespace bevops
