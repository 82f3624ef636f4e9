// The CUDA plan of a SamplingProblem. A team of threads takes one sample, and each thread a pack of
// its channels at a time.
#pragma once

#include "cuda/segments.h"
#include "ops/sampling/common/problem.h"

namespace bevops::gpu {

// The rows that a thread asks for together.
inline constexpr int kQuad = 4;

// A deterministic pass sorts taps by pixel, a chunk at a time: whole images, or a part of one.
struct SortedTapsPlan {
  int64_t images = 0;
  int64_t samples = 0;
  Region<int64_t> pixels;
  Region<uint32_t> ordered_samples;
  NumberRegion weights, ordered_weights;
  GroupsPlan groups;
  SegmentPlan segments;
};

struct SamplingPlan : Plan {
  SamplingProblem problem;
  // Whether threads take aligned packs of channels, or channels of any stride.
  bool in_packs = false;
  int64_t padded_channels = 0;
  int team_shift = 0;
  int tile_samples = 1;
  // Features that cannot be read in packs are first copied channels-last, if they are read often.
  bool repacks = false;
  NumberRegion packed_features;

  // The features' gradient is summed channels-last in the real type: in the output if that is so.
  bool sums_in_place = false;
  NumberRegion feature_sums;
  SortedTapsPlan sorted;
};

void plan_sampling(SamplingPlan& plan, const SamplingProblem& given, const Platform& platform);

}  // namespace bevops::gpu
