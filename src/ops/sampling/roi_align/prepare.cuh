// Boxes as the CUDA kernels of RoIAlign read them.
#pragma once

#include "cuda/elements.cuh"
#include "ops/sampling/roi_align/box_grid.h"

namespace bevops::gpu {

#include "ops/sampling/roi_align/point.inc"

struct PreparedRois {
  PreparedRois() = default;
  PreparedRois(Plan& plan, const roi::RoiProblem& problem);

  void prepare(const Job& job, const roi::RoiProblem& problem) const;

  NumberRegion grids;  // a BoxGrid each
  Region<int64_t> images;
  // Low y and x, and then high: round the pixels that a box may reach.
  Region<Pack<float, 4>> bounds;
};

}  // namespace bevops::gpu
