#include "ops/deformable/deformable.h"

#include "core/declare.h"
#include "core/fail.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using pyramid::kBackward;
using pyramid::kForward;
using Options = DeformableBackwardOptions;

Schema attention_schema() { return pyramid::attention_schema("ms_deform_attn", floats()); }

Schema aggregation_schema() {
  return {
      .name = "deformable_aggregation",
      .inputs = {{"features", {"B", "K", "C"}, floats()},
                 {.name = "spatial_shapes",
                  .shape = {"cams", "L", 2},
                  .types = integers(),
                  .metadata = true},
                 {.name = "level_start_index",
                  .shape = {"cams", "L"},
                  .types = integers(),
                  .metadata = true},
                 {"sampling_locations", {"B", "A", "P", "cams", 2}, floats()},
                 {"weights", {"B", "A", "P", "cams", "L", "G"}, floats()}},
      .outputs = {{"output", {"B", "A", "C"}, type_of("features")}},
  };
}

template <const pyramid::Inputs& kInputs>
void check_groups(const Call& call) {
  const int64_t channels = call.input(kInputs.value).shape[2];
  const int64_t groups = call.input(kInputs.weights).shape[5];
  if (groups > 0 && channels % groups == 0) return;
  fail(call.schema().name, "weights must have a number of groups G that divides the ", channels,
       " channels of features, got ", groups);
}

Operator forward_operator(Schema schema, void (*check_arguments)(const Call&) = nullptr) {
  return {std::move(schema), check_arguments, pyramid::check_data<kForward>,
          deformable::cpu_forward(), BEVOPS_IF_CUDA(deformable::cuda_forward())};
}

Operator backward_operator(const Schema& forward, std::string_view name,
                           void (*check_arguments)(const Call&) = nullptr) {
  const auto input = [&](int index) { return forward.inputs[index].name; };
  const std::vector<Gradient> gradients = {
      {input(kForward.value), "grad_features", attribute("features_grad", &Options::features_grad)},
      {input(kForward.locations), "grad_locations",
       attribute("locations_grad", &Options::locations_grad)},
      {input(kForward.weights), "grad_weights", attribute("weights_grad", &Options::weights_grad)}};
  return {backward_of(forward, name, gradients, &Options::deterministic), check_arguments,
          pyramid::check_data<kBackward>, deformable::cpu_backward(),
          BEVOPS_IF_CUDA(deformable::cuda_backward())};
}

}  // namespace

const Operator& ms_deform_attn_operator() {
  static const Operator op = forward_operator(attention_schema());
  return op;
}

const Operator& ms_deform_attn_backward_operator() {
  static const Operator op = backward_operator(attention_schema(), "ms_deform_attn_backward");
  return op;
}

const Operator& deformable_aggregation_operator() {
  static const Operator op = forward_operator(aggregation_schema(), check_groups<kForward>);
  return op;
}

const Operator& deformable_aggregation_backward_operator() {
  static const Operator op = backward_operator(
      aggregation_schema(), "deformable_aggregation_backward", check_groups<kBackward>);
  return op;
}

Call ms_deform_attn_call(const AttentionInputs& inputs) {
  return {ms_deform_attn_operator(), pyramid::listed(inputs), {}};
}

Call ms_deform_attn_backward_call(const ArrayView& grad, const AttentionInputs& inputs,
                                  const Options& options) {
  return {ms_deform_attn_backward_operator(), pyramid::listed(inputs, grad), options};
}

Call deformable_aggregation_call(const AggregationInputs& inputs) {
  return {deformable_aggregation_operator(), pyramid::listed(inputs), {}};
}

Call deformable_aggregation_backward_call(const ArrayView& grad, const AggregationInputs& inputs,
                                          const Options& options) {
  return {deformable_aggregation_backward_operator(), pyramid::listed(inputs, grad), options};
}

}  // namespace bevops
