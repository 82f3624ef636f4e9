#include "ops/segments/bev_pool/problem.h"

#include "core/fail.h"
#include "core/runtime/real_type.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = BevPoolOptions;

// The features come first, since the first input sets the device and so cannot be optional.
Schema forward_schema() {
  const Limits side{.minimum = 0, .required = true};
  return {
      .name = "bev_pool",
      .inputs = {narrowed_by_autocast(
                     differentiable({"features", {"B", "N", "H", "W", "C"}, floats()})),
                 {"ranks_feat", {"E"}, integers()},
                 {"ranks_bev", {"E"}, integers()},
                 {.name = "depth",
                  .shape = {"B", "N", "D", "H", "W"},
                  .types = floats(),
                  .optional = true,
                  .differentiable = true},
                 {.name = "ranks_depth", .shape = {"E"}, .types = integers(), .optional = true}},
      .attributes = {attribute("grid_z", &Options::grid_z, side),
                     attribute("grid_y", &Options::grid_y, side),
                     attribute("grid_x", &Options::grid_x, side),
                     attribute("sorted", &Options::sorted)},
      .outputs = {{"output", {"B", "C", "grid_z", "grid_y", "grid_x"}, type_of("features")}},
      .default_options = Options{},
  };
}

Schema backward_schema() {
  Schema schema = backward_of(
      forward_schema(), "bev_pool_backward",
      {{"depth", "grad_depth", attribute("depth_grad", &Options::depth_grad)},
       {"features", "grad_features", attribute("features_grad", &Options::features_grad)}},
      {deterministic<Options>()});
  schema.outputs.front().type = widest_float();  // there may be no depth to take it from
  return schema;
}

void check_arguments(const Call& call) {
  const std::string_view name = call.schema().name;
  const pooling::Sizes sizes(call);
  if (sizes.depths && !call.inputs()[pooling::form(call).ranks_depth]) {
    fail_as(Error::Kind::kType, name, "ranks_depth must be an array since depth is, got none");
  }
  // No kernel runs for an empty result, so none would find these.
  if (sizes.entries > 0 && sizes.cells == 0) {
    fail(name, "ranks_bev must be empty since the grid is, got ", sizes.entries, " entries");
  }
}

}  // namespace

namespace pooling {

Sizes::Sizes(const Call& call) : entries(call.input(form(call).ranks_bev).shape[0]) {
  const auto& options = call.options<Options>();
  const Dims& features = call.input(form(call).features).shape;
  batch = features[0];
  grid_cells = checked_product(options.grid_z, options.grid_y, options.grid_x);
  cells = checked_product(batch, grid_cells);
  rows = checked_product(batch, features[1], features[2], features[3]);
  channels = features[4];
  if (const auto& depth = call.inputs()[form(call).depth]) depths = depth->elements();
  // Only double comes with 64-bit row numbers.
  real = std::max({cells, rows, entries}) > INT32_MAX ? DType::kFloat64 : real_type_of(call);
}

Entries::Entries(const Job& job, const Sizes& sizes)
    : cells{IndexVector(job.input(form(job.call).ranks_bev)), sizes.cells, "ranks_bev"},
      rows{IndexVector(job.input(form(job.call).ranks_feat)), sizes.rows, "ranks_feat"},
      weighted(sizes.depths.has_value()) {
  if (!sizes.depths) return;
  const ArrayView& given = job.input(form(job.call).depth);
  depths = {IndexVector(job.input(form(job.call).ranks_depth)), *sizes.depths, "ranks_depth"};
  depth = matrix_of(given, merged_stride(given, 0, 4), 1);
}

}  // namespace pooling

const Operator& bev_pool_operator() {
  static const Operator op = with_form<pooling::Form>({
      .schema = forward_schema(),
      .check_arguments = check_arguments,
      .cpu = pooling::cpu_forward(),
      .cuda = BEVOPS_IF_CUDA(pooling::cuda_forward()),
  });
  return op;
}

const Operator& bev_pool_backward_operator() {
  static const Operator op = with_form<pooling::Form>({
      .schema = backward_schema(),
      .check_arguments = check_arguments,
      .cpu = pooling::cpu_backward(),
      .cuda = BEVOPS_IF_CUDA(pooling::cuda_backward()),
  });
  return op;
}

Call bev_pool_call(const BevPoolInputs& inputs, const Options& options) {
  const auto& [depth, features, ranks_depth, ranks_feat, ranks_bev] = inputs;
  return {bev_pool_operator(), {features, ranks_feat, ranks_bev, depth, ranks_depth}, options};
}

Call bev_pool_backward_call(const ArrayView& grad, const BevPoolInputs& inputs, Options options) {
  const auto& [depth, features, ranks_depth, ranks_feat, ranks_bev] = inputs;
  options.depth_grad = options.depth_grad && depth;
  return {bev_pool_backward_operator(),
          {grad, features, ranks_feat, ranks_bev, depth, ranks_depth},
          options};
}

}  // namespace bevops
