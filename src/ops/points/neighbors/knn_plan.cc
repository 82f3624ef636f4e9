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

// Sorting networks take log² k for a candidate, and as long for one query as for a vector of them.
bool is_worth_ranking_all(int64_t points, int64_t queries, int64_t k) {
  constexpr int64_t kLeastK = 1024;
  constexpr int64_t kPointsPerNeighbor = 32;
  return k >= kLeastK && points * std::min<int64_t>(queries, 8) <= kPointsPerNeighbor * k;
}

}  // namespace

void plan_knn(KnnPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& x = points_of(call, kX);
  const ArraySpec& y = points_of(call, kY);
  const int64_t queries = y.shape[0];
  const DType real = real_type_for(x.dtype, y.dtype);
  plan.rule = rule_of(call);
  plan.ranks_all = is_worth_ranking_all(x.shape[0], queries, plan.rule.cap);
  // One leaf keeps its points in index order.
  plan.x = {plan, x, real, plan.ranks_all ? x.shape[0] : leaf_size(x.shape[0], queries, x.shape[1]),
            platform};
  plan.y = is_graph(call) ? plan.x : ForestPlan(plan, y, real, kLeafSize, platform);

  const double coordinate_cycles =
      std::min(kMaxCyclesPerCoordinate, 10 + (approximate_product(x.shape[0]) / 8)) +
      approximate_product(plan.rule.cap);
  const double cycles = approximate_product(queries, plan.x.dimensions, coordinate_cycles);
  const int64_t workers = useful_workers(cycles, platform);
  plan.tile_queries =
      round_up(std::max<int64_t>(1, ceil_div(queries, workers > 1 ? workers * kTasksPerWorker : 1)),
               plan.ranks_all ? 1 : kMaxLanes);
  plan.split = split_tasks(ceil_div(queries, plan.tile_queries), cycles, platform);
  plan.variant = plan.ranks_all ? "ranked_scenes" : "packets_in_tree";
  plan.tile = {{"queries", plan.tile_queries}};
  plan.starts = reserve<int64_t>(plan, queries + 1);
  if (plan.ranks_all) {
    plan.ranked_numbers = reserve(plan, real, column_pitch(x.shape[0]), 3 * plan.split.workers);
    plan.ranked_items = reserve<uint64_t>(plan, plan.rule.cap + 1, 2 * plan.split.workers);
    plan.tile_bytes = std::min(plan.ranked_items.bytes, platform.fast_memory_bytes);
    return;
  }

  // The best rows and the waiting ones. A row takes two vectors in either type.
  const int64_t rows = (2 * round_up(plan.rule.cap, kRowsPerBlock)) + kRowsPerBlock;
  plan.packet =
      reserve(plan, real, checked_product(plan.x.dimensions + 1, kMaxLanes), plan.split.workers);
  plan.shortlists = reserve<double>(plan, rows * kMaxLanes, plan.split.workers);
  plan.tile_bytes = std::min(plan.shortlists.bytes, platform.fast_memory_bytes);
}

}  // namespace bevops::neighbors
