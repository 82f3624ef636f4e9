#include "ops/sampling/deformable/problem.h"

#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = DeformableBackwardOptions;

Schema attention_schema() {
  Schema schema = pyramid::attention_schema("ms_deform_attn", floats());
  schema.inputs[pyramid::Form(schema).locations].differentiable = true;
  return schema;
}

Schema aggregation_schema() {
  return {
      .name = "deformable_aggregation",
      .inputs = {narrowed_by_autocast(differentiable({"features", {"B", "K", "C"}, floats()})),
                 {.name = "spatial_shapes",
                  .shape = {"cams", "L", 2},
                  .types = integers(),
                  .metadata = true},
                 {.name = "level_start_index",
                  .shape = {"cams", "L"},
                  .types = integers(),
                  .metadata = true},
                 differentiable({"sampling_locations", {"B", "A", "P", "cams", 2}, floats()}),
                 differentiable({"weights", {"B", "A", "P", "cams", "L", "G"}, floats()})},
      .outputs = {{"output", {"B", "A", "C"}, type_of("features")}},
  };
}

void check_groups(const Call& call) {
  const int64_t channels = call.input(pyramid::form(call).value).shape[2];
  const int64_t groups = call.input(pyramid::form(call).weights).shape[5];
  if (groups > 0 && channels % groups == 0) return;
  fail(call.schema().name, "weights must have a number of groups G that divides the ", channels,
       " channels of features, got ", groups);
}

enum class Kind : uint8_t { kAttention, kAggregation };

Operator make_operator(Kind kind, Schema schema, Backend cpu, Backend cuda) {
  const bool aggregates = kind == Kind::kAggregation;
  return with_form<pyramid::Form>({std::move(schema), aggregates ? check_groups : nullptr,
                                   pyramid::check_levels_on_host, cpu, cuda},
                                  aggregates);
}

Schema forward_schema(Kind kind) {
  return kind == Kind::kAggregation ? aggregation_schema() : attention_schema();
}

Operator forward_operator(Kind kind) {
  return make_operator(kind, forward_schema(kind), deformable::cpu_forward(),
                       BEVOPS_IF_CUDA(deformable::cuda_forward()));
}

Operator backward_operator(Kind kind, std::string_view name) {
  const Schema forward = forward_schema(kind);
  const pyramid::Form form(forward, kind == Kind::kAggregation);
  const auto input = [&](int index) { return forward.inputs[index].name; };
  const std::vector<Gradient> gradients = {
      {input(form.value), "grad_features", attribute("features_grad", &Options::features_grad)},
      {input(form.locations), "grad_locations",
       attribute("locations_grad", &Options::locations_grad)},
      {input(form.weights), "grad_weights", attribute("weights_grad", &Options::weights_grad)}};
  Schema schema = backward_of(forward, name, gradients, {deterministic<Options>()});
  schema.default_options = Options{};
  return make_operator(kind, std::move(schema), deformable::cpu_backward(),
                       BEVOPS_IF_CUDA(deformable::cuda_backward()));
}

}  // namespace

const Operator& ms_deform_attn_operator() {
  static const Operator op = forward_operator(Kind::kAttention);
  return op;
}

const Operator& ms_deform_attn_backward_operator() {
  static const Operator op = backward_operator(Kind::kAttention, "ms_deform_attn_backward");
  return op;
}

const Operator& deformable_aggregation_operator() {
  static const Operator op = forward_operator(Kind::kAggregation);
  return op;
}

const Operator& deformable_aggregation_backward_operator() {
  static const Operator op =
      backward_operator(Kind::kAggregation, "deformable_aggregation_backward");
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
