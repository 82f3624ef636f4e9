#pragma once

#include "ops/voxels/common/pairs.h"
#include "ops/voxels/sparse_pool/problem.h"

namespace bevops::sparse::pool {

// A task is a tile of targets.
struct PoolPlan : Plan {
  PoolProblem problem;
  PairsPlan pairs;
  int64_t pitch = 0;
  NumberRegion rows, totals;  // a tile, for each worker
  // For the backward pass, of each row of the table.
  NumberRegion winners;  // the bits of the row that each channel's maximum came from
  Region<int64_t> counts;
};

inline void plan_tiles(PoolPlan& plan, const Call& call, Direction direction,
                       const Platform& platform) {
  const PoolProblem& problem = plan.problem = {plan, call};
  const Table& table = problem.table;
  plan.pairs = {plan, table, direction == Direction::kAgainst, platform};
  plan.pitch = in_whole_panels(problem.channels);
  plan.variant = "gathered_rows";
  plan.tile = {{"rows", kTileRows}};
  // About a third of the entries name a row, of which a core takes four channels in a cycle.
  const double cycles =
      approximate_product(table.rows, table.columns, 2 + (approximate_product(plan.pitch) / 12));
  plan.split = split_tasks(ceil_div(table.targets(direction), kTileRows), cycles, platform);
  for (NumberRegion* tile : {&plan.rows, &plan.totals})
    *tile = reserve(plan, problem.real, checked_product(kTileRows, plan.pitch), plan.split.workers);
  plan.tile_bytes = std::min(2 * plan.rows.bytes, platform.fast_memory_bytes);
}

inline void plan_forward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan_tiles(plan, call, Direction::kAlong, platform);
}

inline void plan_backward(PoolPlan& plan, const Call& call, const Platform& platform) {
  plan_tiles(plan, call, Direction::kAgainst, platform);
  const PoolProblem& problem = plan.problem;
  plan.pairs.distinct = problem.reduction == Reduction::kMax;
  if (problem.reduction == Reduction::kMax)
    plan.winners = reserve(plan, problem.real, checked_product(problem.table.rows, plan.pitch));
  if (problem.reduction == Reduction::kMean)
    plan.counts = reserve<int64_t>(plan, problem.table.rows);
}

}  // namespace bevops::sparse::pool
