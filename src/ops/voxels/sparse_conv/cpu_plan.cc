#include "ops/voxels/sparse_conv/cpu_plan.h"

namespace bevops::sparse::conv {
namespace {

// Sums are cut into parts by the shapes alone, so that bits do not follow the threads: enough
// parts to share between many cores, if each has this many rows.
constexpr int64_t kWantedParts = 64;
constexpr int64_t kLeastRowsPerPart = 8192;

// About a third of a sweep's entries name a row, and a core does 16 products in a cycle.
double product_cycles(const ConvProblem& problem) {
  return approximate_product(
      problem.table.rows, problem.table.columns,
      2 + (approximate_product(problem.in_channels, problem.out_channels) / 48));
}

void plan_product(ConvPlan& plan, Direction direction, const ArraySpec& source, int64_t columns,
                  const Platform& platform) {
  const ConvProblem& problem = plan.problem;
  ProductPlan& product = plan.product;
  const int64_t depth = source.shape[1];
  const int64_t targets = problem.table.targets(direction);
  const int64_t pitch = in_whole_panels(columns);
  product.direction = direction;
  product.weights = {depth, columns};
  product.split =
      split_tasks(ceil_div(targets, kTileRows),
                  product_cycles(problem) + approximate_product(targets, columns), platform);
  product.packing = split_tasks(problem.table.taps,
                                approximate_product(problem.table.taps, depth, columns), platform);
  if (depth > 0 && (source.dtype != problem.real || merged_stride(source, 1, 1) != 1))
    product.copied_rows = without_repeats(source, 0, 0).shape[0];
  product.source = reserve(plan, problem.real, checked_product(product.copied_rows, depth));
  product.panels = reserve(plan, problem.real, checked_product(depth, pitch), problem.table.taps);
  product.sums = reserve(plan, problem.real, checked_product(std::min(kTileRows, targets), pitch),
                         product.split.workers);
  plan.split = product.split;
  plan.tile_bytes = std::min(product.sums.bytes, platform.fast_memory_bytes);
}

void plan_weight_grad(ConvPlan& plan, const Platform& platform) {
  const ConvProblem& problem = plan.problem;
  const Table& table = problem.table;
  WeightGradPlan& grad = plan.weight_grad;
  grad.parts = std::clamp<int64_t>(table.size() / table.taps / kLeastRowsPerPart, 1,
                                   ceil_div(kWantedParts, table.taps));
  grad.split = split_tasks(table.taps * grad.parts, product_cycles(problem), platform);
  const auto batches = [&](int64_t channels) {
    return reserve(plan, problem.real, checked_product(kBatchPairs, batch_pitch(channels)),
                   grad.split.workers);
  };
  grad.grads = batches(problem.out_channels);
  grad.features = batches(problem.in_channels);
  grad.sums = reserve(plan, problem.real,
                      checked_product(problem.out_channels, in_whole_panels(problem.in_channels)),
                      grad.split.tasks);
  plan.split = grad.split;
}

void plan_bias_grad(ConvPlan& plan, const ArraySpec& grad, const Platform& platform) {
  const int64_t parts = std::clamp<int64_t>(grad.shape[0] / kLeastRowsPerPart, 1, kWantedParts);
  plan.bias_parts = split_tasks(parts, approximate_product(grad.elements()), platform);
  plan.bias_sums = reserve<double>(plan, grad.shape[1], parts);
  plan.bias_rows =
      reserve<double>(plan, checked_product(kBatchPairs, grad.shape[1]), plan.bias_parts.workers);
  plan.split = plan.bias_parts;
}

void describe(ConvPlan& plan, const Call& call) {
  plan.problem = {plan, call};
  plan.variant = "gathered_rows";
  plan.tile = {{"rows", kTileRows}};
}

}  // namespace

void plan_forward(ConvPlan& plan, const Call& call, const Platform& platform) {
  describe(plan, call);
  const ConvProblem& problem = plan.problem;
  plan.pairs = {plan, problem.table, problem.direction == Direction::kAgainst, platform};
  plan_product(plan, problem.direction, call.input(form(call).features), problem.out_channels,
               platform);
}

void plan_backward(ConvPlan& plan, const Call& call, const Platform& platform) {
  describe(plan, call);
  const ConvProblem& problem = plan.problem;
  const auto& options = call.options<SparseConvOptions>();
  const ArraySpec& grad = call.input(form(call).grad);
  const bool grouped =
      options.weight_grad || (options.features_grad && problem.direction == Direction::kAlong);
  plan.pairs = {plan, problem.table, grouped, platform};
  if (options.bias_grad) plan_bias_grad(plan, grad, platform);
  if (options.weight_grad) plan_weight_grad(plan, platform);
  if (options.features_grad)
    plan_product(plan, opposite(problem.direction), grad, problem.in_channels, platform);
}

}  // namespace bevops::sparse::conv
