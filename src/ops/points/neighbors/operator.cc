#include "ops/points/neighbors/problem.h"

#include "bevops/knn.h"
#include "bevops/radius.h"
#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using namespace neighbors;

std::vector<Input> two_clouds() {
  return {{"x", {"Nx", "D"}, floats()}, {"y", {"Ny", "D"}, floats()}, scene_input("ptr_x", "B+1"),
          scene_input("ptr_y", "B+1"),  scene_input("batch_x", "Nx"), scene_input("batch_y", "Ny")};
}

std::vector<Input> one_cloud() {
  return {{"x", {"N", "D"}, floats()}, scene_input("ptr", "B+1"), scene_input("batch", "N")};
}

std::vector<Output> edges() { return {{"edges", {2, data_dependent("E")}, fixed(DType::kInt64)}}; }

std::vector<Output> padded_rows(const char* length) {
  return {{"indices", {"Ny", length}, fixed(DType::kInt64)},
          {"counts", {"Ny"}, fixed(DType::kInt64)}};
}

template <class Options>
std::vector<Attribute> radius_attributes(bool needs_cap) {
  return {attribute("r", &Options::r, {.minimum = 0, .required = true}),
          attribute("max_num_neighbors", &Options::max_num_neighbors,
                    {.minimum = 0, .required = needs_cap}),
          choice("keep", &Options::keep, {"first", "nearest"})};
}

template <class Options>
Attribute k_attribute() {
  return attribute("k", &Options::k, {.minimum = 0, .required = true});
}

void check_arguments(const Call& call) {
  const std::vector<Input>& declared = call.schema().inputs;
  for (const Side side : {kX, kY}) {
    const CloudInputs cloud = inputs_of(call, side);
    const CloudInputs other = inputs_of(call, side == kX ? kY : kX);
    cloud.check_arguments(call);
    if (cloud.has_scenes(call) || !other.has_scenes(call)) continue;
    fail(call.schema().name, "expected ", declared[cloud.offsets].name, " or ",
         declared[cloud.ids.value()].name, " since ", declared[other.points].name,
         " has scenes, got neither");
  }
}

void check_scenes(const Call& call) {
  const CloudInputs x = inputs_of(call, kX);
  const CloudInputs y = inputs_of(call, kY);
  x.check_data(call, y.scenes(call.inputs()).last_scene());
  if (!is_graph(call)) y.check_data(call, x.scenes(call.inputs()).last_scene());
}

Operator make_operator(Schema declared, Backend cpu, const Form::Traits& traits) {
  return with_form<Form>(
      {std::move(declared), check_arguments, check_scenes, cpu, BEVOPS_IF_CUDA(cuda())}, traits);
}

Call::Inputs both(const ArrayView& x, const ArrayView& y, const Scenes& scenes) {
  return {x, y, scenes.ptr_x, scenes.ptr_y, scenes.batch_x, scenes.batch_y};
}

template <class Options>
bool skips_self(const Options& options) {
  if constexpr (requires { options.loop; }) return !options.loop;
  return false;
}

template <class Options>
Rule within_radius(const Call& call) {
  const auto& options = call.options<Options>();
  return {.radius = options.r,
          .cap = options.max_num_neighbors.value_or(INT64_MAX),
          .nearest = options.keep == Keep::kNearest,
          .skips_self = skips_self(options)};
}

template <class Options>
Rule nearest(const Call& call) {
  const auto& options = call.options<Options>();
  return {.cap = options.k, .is_knn = true, .skips_self = skips_self(options)};
}

}  // namespace

neighbors::Form::Form(const Schema& schema, const Traits& traits) : traits(traits) {
  const auto cloud = [&](const char* points, const char* offsets, const char* ids) {
    return CloudInputs{position_of(schema, points), position_of(schema, offsets),
                       position_of(schema, ids)};
  };
  clouds[kX] = traits.is_graph ? cloud("x", "ptr", "batch") : cloud("x", "ptr_x", "batch_x");
  clouds[kY] = traits.is_graph ? clouds[kX] : cloud("y", "ptr_y", "batch_y");
}

Rule neighbors::rule_of(const Call& call) {
  const int64_t points = points_of(call, kX).shape[0];
  Rule rule = form_of<Form>(call).traits.requested_rule(call);
  rule.cap = std::min(rule.cap, points);
  rule.capped = rule.cap < points;
  rule.nearest = rule.is_knn || (rule.nearest && rule.capped && rule.cap > 0);
  return rule;
}

const Operator& radius_operator() {
  static const Operator op = make_operator(
      {"radius", two_clouds(), radius_attributes<RadiusOptions>(false), edges(), RadiusOptions{}},
      radius_on_cpu(), {within_radius<RadiusOptions>});
  return op;
}

const Operator& radius_padded_operator() {
  static const Operator op = make_operator(
      {"radius_padded", two_clouds(), radius_attributes<RadiusOptions>(true),
       padded_rows("max_num_neighbors"), RadiusOptions{}},
      radius_on_cpu(), {.requested_rule = within_radius<RadiusOptions>, .is_padded = true});
  return op;
}

const Operator& radius_graph_operator() {
  static const Operator op = [] {
    using Options = RadiusGraphOptions;
    std::vector<Attribute> attributes = radius_attributes<Options>(false);
    attributes.push_back(attribute("loop", &Options::loop));
    return make_operator({"radius_graph", one_cloud(), attributes, edges(), Options{}},
                         radius_on_cpu(),
                         {.requested_rule = within_radius<Options>, .is_graph = true});
  }();
  return op;
}

const Operator& knn_operator() {
  static const Operator op =
      make_operator({"knn", two_clouds(), {k_attribute<KnnOptions>()}, edges(), KnnOptions{}},
                    knn_on_cpu(), {nearest<KnnOptions>});
  return op;
}

const Operator& knn_padded_operator() {
  static const Operator op = make_operator(
      {"knn_padded", two_clouds(), {k_attribute<KnnOptions>()}, padded_rows("k"), KnnOptions{}},
      knn_on_cpu(), {.requested_rule = nearest<KnnOptions>, .is_padded = true});
  return op;
}

const Operator& knn_graph_operator() {
  using Options = KnnGraphOptions;
  static const Operator op =
      make_operator({"knn_graph",
                     one_cloud(),
                     {k_attribute<Options>(), attribute("loop", &Options::loop)},
                     edges(),
                     Options{}},
                    knn_on_cpu(), {.requested_rule = nearest<Options>, .is_graph = true});
  return op;
}

Call radius_call(const ArrayView& x, const ArrayView& y, const RadiusOptions& options,
                 const Scenes& scenes) {
  return {radius_operator(), both(x, y, scenes), options};
}

Call radius_padded_call(const ArrayView& x, const ArrayView& y, const RadiusOptions& options,
                        const Scenes& scenes) {
  return {radius_padded_operator(), both(x, y, scenes), options};
}

Call radius_graph_call(const ArrayView& x, const RadiusGraphOptions& options,
                       const CloudScenes& scenes) {
  return {radius_graph_operator(), {x, scenes.ptr, scenes.batch}, options};
}

Call knn_call(const ArrayView& x, const ArrayView& y, const KnnOptions& options,
              const Scenes& scenes) {
  return {knn_operator(), both(x, y, scenes), options};
}

Call knn_padded_call(const ArrayView& x, const ArrayView& y, const KnnOptions& options,
                     const Scenes& scenes) {
  return {knn_padded_operator(), both(x, y, scenes), options};
}

Call knn_graph_call(const ArrayView& x, const KnnGraphOptions& options, const CloudScenes& scenes) {
  return {knn_graph_operator(), {x, scenes.ptr, scenes.batch}, options};
}

}  // namespace bevops
