// The CPU plans of deform_conv2d. A tile of output pixels samples one tap at a time into cache, and
// is multiplied there, so the column matrix never exists.
#pragma once

#include "core/runtime/job.h"
#include "cpu/gemm.h"
#include "ops/sampling/common/plan.h"
#include "ops/sampling/deform_conv/problem.h"

namespace bevops::deform_conv {

// An array as rows of channels in the real type: itself if it is so, and else a copy.
struct ChannelRowsPlan {
  ChannelRowsPlan() = default;
  ChannelRowsPlan(Plan& plan, const ArraySpec& images, DType real, const Platform& platform);

  ConstImages make(const Job& job, const ConstImages& given) const;

  bool copies = false;
  int64_t distinct = 0;  // images
  Extent extent;
  int64_t pitch = 0;
  Split split;
  NumberRegion copy;
};

// The weights of each tap and group as panels, which multiply rows of `extent.rows` channels.
struct PanelsPlan {
  PanelsPlan() = default;
  PanelsPlan(Plan& plan, const ConvProblem& problem, bool transposed, const Platform& platform);

  void pack(const Job& job, const ConstImages& weights) const;
  std::byte* at(const Job& job, int64_t tap, int64_t group) const {
    return job.bytes_at(panels, (tap * groups) + group);
  }

  bool transposed = false;
  int64_t groups = 1;
  Extent extent;
  Split split;
  NumberRegion panels;
};

// What each worker needs to sample a tile of one tap.
struct ColumnsPlan {
  ColumnsPlan() = default;
  ColumnsPlan(Plan& plan, const ConvProblem& problem, int64_t pixels, int64_t workers);

  int64_t pixels = 1;
  int64_t pitch = 0;
  NumberRegion columns, locations, tap_rows, tap_weights, outside;
};

struct ForwardPlan : Plan {
  ConvProblem conv;
  ChannelRowsPlan input;
  PanelsPlan weights;
  ColumnsPlan columns;
  NumberRegion sums;  // a tile for each worker, with each group's channels in whole panels
};

// The sampling engine's samples are the output pixels of one tap after another.
struct BackwardPlan : SamplingPlan {
  ConvProblem conv;
  ChannelRowsPlan input, grad;
  PanelsPlan weights;
  NumberRegion offset_grads;  // [views,taps,pixels,2]

  // A task sums the gradient of one tap's weights over one part of the tiles. Its sums have a row
  // for each input channel, and then one for each group's bias.
  int64_t weight_parts = 1;
  Split weight_split;
  ColumnsPlan columns;
  NumberRegion grad_panels;  // for each worker
  NumberRegion weight_sums;  // for each task
};

void plan_forward(ForwardPlan& plan, const Call& call, const Platform& platform);
void plan_backward(BackwardPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::deform_conv
