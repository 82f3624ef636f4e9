#include "ops/points/neighbors/radius_plan.h"

#include <algorithm>

#include "core/views/dispatch.h"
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
  const ArraySpec& x = points_of(call, kX);
  const ArraySpec& y = points_of(call, kY);
  const int64_t points = x.shape[0];
  const int64_t queries = y.shape[0];
  plan.rule = rule_of(call);
  if (plan.rule.skips_self && plan.rule.capped && plan.rule.cap > 0) ++plan.rule.cap;
  plan.real = real_type_for(x.dtype, y.dtype);
  plan.dimensions = std::max<int64_t>(x.shape[1], 1);
  const int64_t columns = plan.dimensions + 1;
  const int64_t point_bytes = checked_product(columns, size_of(plan.real));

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

  plan.x = reserve(plan, plan.real, checked_product(column_pitch(points), columns));
  plan.y = reserve(plan, plan.real, checked_product(column_pitch(queries), columns));
  if (!is_padded(call)) plan.starts = reserve<int64_t>(plan, queries + 1);
  // Sized for the worst case; a search touches only as much as its longest list.
  plan.sparse_workspace = true;
  const int64_t longest = column_pitch(std::max(points, queries));
  plan.stack = reserve(plan, plan.real, column_pitch(points) * columns, plan.split.workers);
  plan.first_spare = reserve(plan, plan.real, longest, plan.split.workers);
  plan.second_spare = reserve(plan, plan.real, longest, plan.split.workers);
  plan.distances = reserve(plan, plan.real, plan.rule.nearest ? longest : 0, plan.split.workers);
  plan.bounds = reserve(plan, plan.real, 2 * columns, plan.split.workers);
  if (plan.dimensions < kSievedDimensions) return;
  plan.packet = reserve(plan, plan.real, kSievedQueries * plan.dimensions, plan.split.workers);
  // One for each vector, which holds at least two points.
  plan.marks = reserve<uint8_t>(plan, ceil_div(points, 2), plan.split.workers);
}

}  // namespace bevops::neighbors
