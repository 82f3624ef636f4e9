#include "ops/neighbors/neighbors.h"

#include "bevops/knn.h"
#include "bevops/radius.h"
#include "core/declare.h"
#include "core/fail.h"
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
    const CloudInputs cloud = inputs_of(call.inputs(), side);
    const CloudInputs other = inputs_of(call.inputs(), side == kX ? kY : kX);
    cloud.check_arguments(call);
    if (cloud.has_scenes(call) || !other.has_scenes(call)) continue;
    fail(call.schema().name, "expected ", declared[cloud.offsets].name, " or ",
         declared[cloud.ids.value()].name, " since ", declared[other.points].name,
         " has scenes, got neither");
  }
}

void check_scenes(const Call& call) {
  const Call::Inputs& inputs = call.inputs();
  inputs_of(inputs, kX).check_data(call, scenes_of(inputs, kY).last_scene());
  if (!is_graph(inputs)) inputs_of(inputs, kY).check_data(call, scenes_of(inputs, kX).last_scene());
}

Operator make_operator(Schema declared, Backend cpu) {
  return {std::move(declared), check_arguments, check_scenes, cpu, BEVOPS_IF_CUDA(cuda())};
}

Call::Inputs both(const ArrayView& x, const ArrayView& y, const Scenes& scenes) {
  return {x, y, scenes.ptr_x, scenes.ptr_y, scenes.batch_x, scenes.batch_y};
}

template <class Options>
Rule within_radius(const Options& options, bool skips_self) {
  return {.radius = options.r,
          .cap = options.max_num_neighbors.value_or(INT64_MAX),
          .nearest = options.keep == Keep::kNearest,
          .skips_self = skips_self};
}

Rule requested_rule(const Call& call) {
  const std::string_view name = call.schema().name;
  if (name == "knn") return {.cap = call.options<KnnOptions>().k, .is_knn = true};
  if (name == "knn_graph") {
    const auto& options = call.options<KnnGraphOptions>();
    return {.cap = options.k, .is_knn = true, .skips_self = !options.loop};
  }
  if (name != "radius_graph") return within_radius(call.options<RadiusOptions>(), false);
  const auto& options = call.options<RadiusGraphOptions>();
  return within_radius(options, !options.loop);
}

}  // namespace

Rule neighbors::rule_of(const Call& call) {
  const int64_t points = call.input(kX).shape[0];
  Rule rule = requested_rule(call);
  rule.cap = std::min(rule.cap, points);
  rule.capped = rule.cap < points;
  rule.nearest = rule.is_knn || (rule.nearest && rule.capped && rule.cap > 0);
  return rule;
}

const Operator& radius_operator() {
  static const Operator op = make_operator(
      {"radius", two_clouds(), radius_attributes<RadiusOptions>(false), edges(), RadiusOptions{}},
      radius_on_cpu());
  return op;
}

const Operator& radius_padded_operator() {
  static const Operator op =
      make_operator({"radius_padded",
                     two_clouds(),
                     radius_attributes<RadiusOptions>(true),
                     {{"indices", {"Ny", "max_num_neighbors"}, fixed(DType::kInt64)},
                      {"counts", {"Ny"}, fixed(DType::kInt64)}},
                     RadiusOptions{}},
                    radius_on_cpu());
  return op;
}

const Operator& radius_graph_operator() {
  static const Operator op = [] {
    using Options = RadiusGraphOptions;
    std::vector<Attribute> attributes = radius_attributes<Options>(false);
    attributes.push_back(attribute("loop", &Options::loop));
    return make_operator({"radius_graph", one_cloud(), attributes, edges(), Options{}},
                         radius_on_cpu());
  }();
  return op;
}

const Operator& knn_operator() {
  static const Operator op = make_operator(
      {"knn", two_clouds(), {k_attribute<KnnOptions>()}, edges(), KnnOptions{}}, knn_on_cpu());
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
                    knn_on_cpu());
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

Call knn_graph_call(const ArrayView& x, const KnnGraphOptions& options, const CloudScenes& scenes) {
  return {knn_graph_operator(), {x, scenes.ptr, scenes.batch}, options};
}

}  // namespace bevops
