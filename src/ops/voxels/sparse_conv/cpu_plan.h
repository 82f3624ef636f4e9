#pragma once

#include "ops/voxels/common/pairs.h"
#include "ops/voxels/sparse_conv/problem.h"

namespace bevops::sparse::conv {

// A convolution, or the gradient of its features. A task is a tile of targets.
struct ProductPlan {
  Direction direction = Direction::kAlong;
  Extent weights;  // of one tap
  Split split;
  Split packing;            // of the taps
  int64_t copied_rows = 0;  // of a source that cannot be read where it lies
  NumberRegion source;
  NumberRegion panels;  // for each tap
  NumberRegion sums;    // for each worker
};

// Pairs are gathered this many at a time. Their two copies then fit the level 2 cache at any usual
// width, and adding a block's sums to memory costs under 2% of making them.
inline constexpr int64_t kBatchPairs = 128;

// A task is one part of one tap's pairs.
struct WeightGradPlan {
  int64_t parts = 1;
  Split split;
  NumberRegion grads, features;  // a batch, for each worker
  NumberRegion sums;             // for each task
};

// Rows that are a multiple of four cache lines apart would crowd into a few of its sets.
inline int64_t batch_pitch(int64_t channels) {
  const int64_t panels = ceil_div(channels, kPanelColumns);
  return checked_product(panels % 4 == 0 ? panels + 1 : panels, kPanelColumns);
}

struct ConvPlan : Plan {
  ConvProblem problem;
  PairsPlan pairs;
  ProductPlan product;
  WeightGradPlan weight_grad;
  Split bias_parts;
  Region<double> bias_sums;  // for each part
  Region<double> bias_rows;  // a batch, for each worker
};

void plan_forward(ConvPlan& plan, const Call& call, const Platform& platform);
void plan_backward(ConvPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::sparse::conv
