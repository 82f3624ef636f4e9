// The CPU plan of scatter_softmax and its backward.
#pragma once

#include "cpu/row_groups.h"
#include "ops/segments/scatter/problem.h"

namespace bevops::scattering {

struct SoftmaxPlan : GroupingPlan {
  RowGroupsPlan by_index;
  int64_t tile_rows = 1;
  NumberRegion table;     // a row for each group
  NumberRegion terms;     // unless the output can hold them
  NumberRegion tiles;     // two for each worker
  Region<int64_t> picks;  // for each worker
};

inline void plan_softmax(SoftmaxPlan& plan, const Call& call, const Platform& platform) {
  // Three tiles and their indices stay in a level 1 cache.
  constexpr int64_t kTileBytes = 8 << 10;
  constexpr double kCyclesPerNumber = 1.5;
  if (!plan.describe(call, true)) return;
  const auto [rows, channels] = plan.source;
  const int64_t groups = plan.groups.value();
  plan.by_index = {plan, plan.source, groups, plan.total, /*finds_winners=*/false, platform};
  plan.tile_rows = std::max<int64_t>(kTileBytes / size_of(plan.total) / (channels + 1), 1);
  plan.tile = {{"rows", plan.tile_rows}};
  plan.split = split_tasks(ceil_div(rows, plan.tile_rows),
                           approximate_product(rows, channels + 1, kCyclesPerNumber), platform);
  plan.table = reserve(plan, plan.total, checked_product(groups, channels));
  if (call.outputs()[0].dtype != plan.total)
    plan.terms = reserve(plan, plan.total, checked_product(rows, channels));
  plan.tiles = reserve(plan, plan.total, plan.tile_rows * channels, 2 * plan.split.workers);
  plan.picks = reserve<int64_t>(plan, plan.tile_rows, plan.split.workers);
}

}  // namespace bevops::scattering
