#pragma once

#include "ops/voxels/sparse_neighbors/sorted_sites.h"

namespace bevops::sparse::sites {

// A task takes this many output sites, which repays the binary searches that it starts with.
inline constexpr int64_t kTileSites = 512;

struct NeighborsPlan : Plan {
  SitesPlan sites;
  // For each worker. A line is the taps that differ only along the last axis.
  Region<int64_t> line_keys, cursors, fields;
};

inline void plan_on_cpu(NeighborsPlan& plan, const Call& call, const Platform& platform) {
  constexpr double kCyclesPerTap = 4;
  const Window window(call);
  const int64_t rows = call.input(kCoords).shape[0];
  plan.sites = {plan, window, rows, platform};
  plan.variant = "merged_lines";
  plan.tile = {{"sites", kTileSites}};
  plan.split = split_tasks(ceil_div(rows, kTileSites),
                           approximate_product(rows, window.taps, kCyclesPerTap), platform);
  const int64_t lines = window.taps / window.axes[window.input.axes - 1].taps;
  plan.line_keys = reserve<int64_t>(plan, lines, plan.split.workers);
  plan.cursors = reserve<int64_t>(plan, lines, plan.split.workers);
  plan.fields = reserve<int64_t>(plan, window.taps, plan.split.workers);
}

}  // namespace bevops::sparse::sites
