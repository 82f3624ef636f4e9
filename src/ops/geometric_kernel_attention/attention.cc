#include "ops/geometric_kernel_attention/attention.h"

#include "core/declare.h"
#include "ops/registry.h"
#include "ops/sampling/levels.h"

namespace bevops {
namespace {

using namespace declare;
using kernel_attention::kBackward;
using kernel_attention::kForward;
using Options = AttentionBackwardOptions;

Schema forward_schema() {
  return {
      .name = "geometric_kernel_attention",
      .inputs =
          {{"value", {"B", "K", "H", "D"}, floats()},
           {.name = "spatial_shapes", .shape = {"L", 2}, .types = integers(), .metadata = true},
           {.name = "level_start_index", .shape = {"L"}, .types = integers(), .metadata = true},
           {"sampling_locations", {"B", "Q", "H", "L", "P", 2}, numbers()},
           {"attention_weights", {"B", "Q", "H", "L", "P"}, floats()}},
      .outputs = {{"output", {"B", "Q", product("H", "D")}, type_of("value")}},
  };
}

template <const kernel_attention::Inputs& kInputs>
void check_data(const Call& call) {
  check_levels(call, call.input(kInputs.spatial_shapes), call.input(kInputs.level_start_index),
               call.input(kInputs.value).shape[1]);
}

}  // namespace

const Operator& geometric_kernel_attention_operator() {
  static const Operator op{
      .schema = forward_schema(),
      .check_data = check_data<kForward>,
      .cpu = kernel_attention::cpu_forward(),
      .cuda = BEVOPS_IF_CUDA(kernel_attention::cuda_forward()),
  };
  return op;
}

const Operator& geometric_kernel_attention_backward_operator() {
  static const Operator op{
      .schema = backward_of(forward_schema(), "geometric_kernel_attention_backward",
                            {{"value", "grad_value", attribute("value_grad", &Options::value_grad)},
                             {"attention_weights", "grad_weights",
                              attribute("weights_grad", &Options::weights_grad)}},
                            &Options::deterministic),
      .check_data = check_data<kBackward>,
      .cpu = kernel_attention::cpu_backward(),
      .cuda = BEVOPS_IF_CUDA(kernel_attention::cuda_backward()),
  };
  return op;
}

Call geometric_kernel_attention_call(const AttentionInputs& inputs) {
  const auto& [value, shapes, starts, locations, weights] = inputs;
  return {geometric_kernel_attention_operator(), {value, shapes, starts, locations, weights}, {}};
}

Call geometric_kernel_attention_backward_call(const ArrayView& grad, const AttentionInputs& inputs,
                                              const Options& options) {
  const auto& [value, shapes, starts, locations, weights] = inputs;
  return {geometric_kernel_attention_backward_operator(),
          {grad, value, shapes, starts, locations, weights},
          options};
}

}  // namespace bevops
