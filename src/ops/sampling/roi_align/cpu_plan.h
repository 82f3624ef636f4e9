// The CPU plan of RoIAlign. A task takes one block of one image's channels, as a slab, through that
// image's boxes, or in the forward pass through a part of them.
#pragma once

#include "cpu/group_by.h"
#include "ops/sampling/roi_align/box_grid.h"

namespace bevops::roi {

struct RoiPlan : Plan {
  // Of the bins of one box that are taken together.
  static constexpr int64_t kBatchBins = 64;
  static constexpr int64_t kBatchTaps = 2048;

  Range block(int64_t index) const { return piece(index, block_channels, problem.channels); }

  RoiProblem problem;
  // Of the features, or of their gradient.
  JoinedAxes pixels;
  bool in_place = false;
  int64_t block_channels = 1;
  int64_t blocks = 0;
  int64_t parts = 1;

  NumberRegion grids;      // a BoxGrid for each box
  Region<int64_t> images;  // the same
  GroupsPlan by_image;
  Region<int64_t> order;

  // One of each for every worker.
  NumberRegion slab, fetched, bin_values;
  NumberRegion tap_rows, tap_weights, points;
  Region<int64_t> picks;
  struct Axis {
    NumberRegion positions, pixels, weights;
    Region<int64_t> starts;
  } axes[2];
};

void plan_on_cpu(RoiPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::roi
