#include "ops/neighbors/radius_plan.h"

#include <algorithm>

#include "core/dispatch.h"
#include "cpu/lanes.h"

namespace bevops::neighbors {
namespace {

// Each group begins with a pass over its whole scene, so there are only enough to balance the load.
constexpr int64_t kTasksPerWorker = 8;
constexpr double kMaxCyclesPerQuery = 400;
// What is scanned again and again, and so belongs in fast memory: a small group's candidates.
constexpr int64_t kUsualCandidates = 1024;

}  // namespace

void plan_radius(RadiusPlan& plan, const Call& call, const Platform& platform) {
  const ArraySpec& x = points_of(call.inputs(), kX);
  const ArraySpec& y = points_of(call.inputs(), kY);
  const int64_t points = x.shape[0];
  const int64_t queries = y.shape[0];
  plan.rule = rule_of(call);
  if (plan.rule.skips_self && plan.rule.capped && plan.rule.cap > 0) ++plan.rule.cap;
  plan.real = real_type_for(x.dtype, y.dtype);
  plan.dimensions = std::max<int64_t>(x.shape[1], 1);
  const int64_t real = size_of(plan.real);
  const int64_t point_bytes = checked_product(plan.dimensions + 1, real);

  const double query_cycles = std::min(kMaxCyclesPerQuery, 30 + approximate_product(points));
  const double cycles = approximate_product(queries, query_cycles, plan.dimensions) / 3;
  const int64_t workers = useful_workers(cycles, platform);
  plan.tile_queries =
      std::max<int64_t>(1, ceil_div(queries, workers > 1 ? workers * kTasksPerWorker : 1));
  plan.split = split_tasks(ceil_div(queries, plan.tile_queries), cycles, platform);
  plan.variant = "filter_tree";
  plan.tile = {{"queries", plan.tile_queries}};
  plan.tile_bytes =
      point_bytes * std::clamp<int64_t>(platform.fast_memory_bytes / point_bytes, 1,
                                        std::clamp<int64_t>(points, 1, kUsualCandidates));

  plan.x = reserve(plan, checked_product(column_pitch(points), point_bytes));
  plan.y = reserve(plan, checked_product(column_pitch(queries), point_bytes));
  if (!is_padded(call)) plan.starts = reserve(plan, (queries + 1) * size_of(DType::kInt64));
  // Sized for the worst case; a search touches only as much as its longest list.
  plan.sparse_workspace = true;
  const int64_t spare_bytes = column_pitch(std::max(points, queries)) * real;
  plan.stack = reserve(plan, plan.x.copy_bytes, plan.split.workers);
  plan.first_spare = reserve(plan, spare_bytes, plan.split.workers);
  plan.second_spare = reserve(plan, spare_bytes, plan.split.workers);
  plan.distances = reserve(plan, plan.rule.nearest ? spare_bytes : 0, plan.split.workers);
  plan.bounds = reserve(plan, 2 * point_bytes, plan.split.workers);
}

}  // namespace bevops::neighbors
