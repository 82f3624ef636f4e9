#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"
#include "ops/sampling/deform_conv/problem.h"

namespace bevops {
namespace {

using namespace declare;
using deform_conv::Form;
using deform_conv::form;
using Options = DeformConvOptions;

// So that no position overflows.
constexpr double kLargestStep = 1 << 24;

Shape per_output(const Size& channels) {
  const auto outputs = [](const char* size, const char* kernel, int axis) {
    const Size reach = element_of("dilation", axis) * (Size(kernel) - 1);
    return ((Size(size) + (element_of("padding", axis) * 2) - reach - 1) /
            element_of("stride", axis)) +
           1;
  };
  return {"N", channels, outputs("H", "Kh", 0), outputs("W", "Kw", 1)};
}

Schema forward_schema() {
  return {
      .name = "deform_conv2d",
      .inputs = {differentiable({"input", {"N", "C", "H", "W"}, floats()}),
                 differentiable({"offset", per_output("F"), floats()}),
                 differentiable({"weight", {"Cout", "Cg", "Kh", "Kw"}, floats()}),
                 differentiable({"bias", {"Cout"}, floats(), /*optional=*/true}),
                 differentiable({"mask", per_output(Size("F") / 2), floats(), /*optional=*/true})},
      .attributes = {integer_list("stride", &Options::stride, 2, {1, kLargestStep}),
                     integer_list("padding", &Options::padding, 2, {0, kLargestStep}),
                     integer_list("dilation", &Options::dilation, 2, {1, kLargestStep})},
      .outputs = {{"output", per_output("Cout"), type_of("input"), "input"}},
      .default_options = Options{},
  };
}

Schema backward_schema() {
  Schema schema =
      backward_of(forward_schema(), "deform_conv2d_backward",
                  {{"input", "grad_input", attribute("input_grad", &Options::input_grad)},
                   {"offset", "grad_offset", attribute("offset_grad", &Options::offset_grad)},
                   {"weight", "grad_weight", attribute("weight_grad", &Options::weight_grad)},
                   {"bias", "grad_bias", attribute("bias_grad", &Options::bias_grad)},
                   {"mask", "grad_mask", attribute("mask_grad", &Options::mask_grad)}},
                  {deterministic<Options>()});
  // There may be no bias or mask to take the types from.
  schema.outputs[deform_conv::kBiasGrad].type = widest_float();
  schema.outputs[deform_conv::kMaskGrad].type = type_of("offset");
  return schema;
}

void check_arguments(const Call& call) {
  const std::string_view name = call.schema().name;
  const int64_t channels = call.input(form(call).input).shape[1];
  const Dims& weight = call.input(form(call).weight).shape;
  const int64_t taps = checked_product(weight[2], weight[3]);
  if (taps == 0)
    fail(name, "weight must have a kernel of at least 1 x 1, got shape ", to_string(weight));
  if (weight[1] == 0 ? channels != 0 : channels == 0 || channels % weight[1] != 0) {
    fail(name, "weight's second size must divide the ", channels, " channels of input, got ",
         weight[1]);
  }
  if (channels > 0 && weight[0] % (channels / weight[1]) != 0) {
    fail(name, "weight's first size must be a multiple of its ", channels / weight[1],
         " groups, got ", weight[0]);
  }
  const int64_t given = call.input(form(call).offset).shape[1];
  if (given == 0 || given % (2 * taps) != 0 || channels % (given / 2 / taps) != 0) {
    fail(name, "offset must have ", 2 * taps,
         " channels for each of a number of groups that divides ", channels, ", got ", given);
  }
}

}  // namespace

const Operator& deform_conv2d_operator() {
  static const Operator op = with_form<Form>({.schema = forward_schema(),
                                              .check_arguments = check_arguments,
                                              .cpu = deform_conv::cpu_forward(),
                                              .cuda = BEVOPS_IF_CUDA(deform_conv::cuda_forward())});
  return op;
}

const Operator& deform_conv2d_backward_operator() {
  static const Operator op =
      with_form<Form>({.schema = backward_schema(),
                       .check_arguments = check_arguments,
                       .cpu = deform_conv::cpu_backward(),
                       .cuda = BEVOPS_IF_CUDA(deform_conv::cuda_backward())});
  return op;
}

Call deform_conv2d_call(const DeformConvInputs& inputs, const Options& options) {
  const auto& [input, offset, weight, bias, mask] = inputs;
  return {deform_conv2d_operator(), {input, offset, weight, bias, mask}, options};
}

Call deform_conv2d_backward_call(const ArrayView& grad, const DeformConvInputs& inputs,
                                 const Options& options) {
  const auto& [input, offset, weight, bias, mask] = inputs;
  return {deform_conv2d_backward_operator(), {grad, input, offset, weight, bias, mask}, options};
}

}  // namespace bevops
