#include "ops/points/neighbors/knn_plan.h"

#include "core/views/dispatch.h"

namespace bevops::neighbors {
namespace {

constexpr int64_t kTasksPerWorker = 32;
constexpr int64_t kLeafSize = 32;
constexpr double kMaxCyclesPerCoordinate = 100;

// With more axes a box rules out less, and with few queries a deep tree does not repay its cost.
int64_t leaf_size(int64_t points, int64_t queries, int64_t dimensions) {
  return std::max({kLeafSize, 4 * std::min(dimensions, points), points / (queries + 1)});
}

}  // namespace

void plan_knn(KnnPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& x = points_of(call, kX);
  const ArraySpec& y = points_of(call, kY);
  const int64_t queries = y.shape[0];
  const DType real = real_type_for(x.dtype, y.dtype);
  plan.rule = rule_of(call);
  plan.x = {plan, x, real, leaf_size(x.shape[0], queries, x.shape[1]), platform};
  plan.y = is_graph(call) ? plan.x : ForestPlan(plan, y, real, kLeafSize, platform);

  const double coordinate_cycles =
      std::min(kMaxCyclesPerCoordinate, 10 + (approximate_product(x.shape[0]) / 8)) +
      approximate_product(plan.rule.cap);
  const double cycles = approximate_product(queries, plan.x.dimensions, coordinate_cycles);
  const int64_t workers = useful_workers(cycles, platform);
  plan.tile_queries =
      round_up(std::max<int64_t>(1, ceil_div(queries, workers > 1 ? workers * kTasksPerWorker : 1)),
               kMaxLanes);
  plan.split = split_tasks(ceil_div(queries, plan.tile_queries), cycles, platform);
  plan.variant = "packets_in_tree";
  plan.tile = {{"queries", plan.tile_queries}};

  // The best rows and the waiting ones. A row takes two vectors in either type.
  const int64_t rows = (2 * round_up(plan.rule.cap, kRowsPerBlock)) + kRowsPerBlock;

  plan.starts = reserve<int64_t>(plan, queries + 1);
  plan.packet =
      reserve(plan, real, checked_product(plan.x.dimensions + 1, kMaxLanes), plan.split.workers);
  plan.shortlists = reserve<double>(plan, rows * kMaxLanes, plan.split.workers);
  plan.tile_bytes = std::min(plan.shortlists.bytes, platform.fast_memory_bytes);
}

}  // namespace bevops::neighbors
