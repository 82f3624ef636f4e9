#include "ops/sampling/geometric_kernel_attention/problem.h"

#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = AttentionBackwardOptions;

Schema forward_schema() {
  return pyramid::attention_schema("geometric_kernel_attention", numbers());
}

Schema backward_schema() {
  Schema schema = backward_of(
      forward_schema(), "geometric_kernel_attention_backward",
      {{"value", "grad_value", attribute("value_grad", &Options::value_grad)},
       {"attention_weights", "grad_weights", attribute("weights_grad", &Options::weights_grad)}},
      {deterministic<Options>()});
  schema.default_options = Options{};
  return schema;
}

}  // namespace

const Operator& geometric_kernel_attention_operator() {
  static const Operator op = with_form<pyramid::Form>({
      .schema = forward_schema(),
      .check_data = pyramid::check_levels_on_host,
      .cpu = kernel_attention::cpu_forward(),
      .cuda = BEVOPS_IF_CUDA(kernel_attention::cuda_forward()),
  });
  return op;
}

const Operator& geometric_kernel_attention_backward_operator() {
  static const Operator op = with_form<pyramid::Form>({
      .schema = backward_schema(),
      .check_data = pyramid::check_levels_on_host,
      .cpu = kernel_attention::cpu_backward(),
      .cuda = BEVOPS_IF_CUDA(kernel_attention::cuda_backward()),
  });
  return op;
}

Call geometric_kernel_attention_call(const AttentionInputs& inputs) {
  return {geometric_kernel_attention_operator(), pyramid::listed(inputs), {}};
}

Call geometric_kernel_attention_backward_call(const ArrayView& grad, const AttentionInputs& inputs,
                                              const Options& options) {
  return {geometric_kernel_attention_backward_operator(), pyramid::listed(inputs, grad), options};
}

}  // namespace bevops
