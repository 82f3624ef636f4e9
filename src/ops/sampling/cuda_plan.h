// The CUDA plan of a SamplingProblem. A team of threads takes one sample, and each thread a pack of
// its channels at a time.
#pragma once

#include "core/planning.h"
#include "ops/sampling/problem.h"

namespace bevops::gpu {

// The rows that a thread asks for together.
inline constexpr int kQuad = 4;

// 16 bytes of features, or in the backward pass of their sums, since an atomic adds no more.
constexpr int pack_size(int64_t element_bytes, bool backward = false) {
  return static_cast<int>(16 / std::max<int64_t>(element_bytes, backward ? 4 : 1));
}

struct SamplingPlan : Plan {
  SamplingProblem problem;
  // Whether threads take aligned packs of channels, or channels of any stride.
  bool in_packs = false;
  int64_t padded_channels = 0;
  int team_shift = 0;
  int tile_samples = 1;
  // Features that cannot be read in packs are first copied channels-last, if they are read often.
  bool repacks = false;
  Region packed_features;

  // The features' gradient is summed channels-last in the real type: in the output if that is so.
  bool sums_in_place = false;
  Region feature_sums;
  // A deterministic pass sorts the taps of this many samples at a time by pixel.
  int64_t sorted_samples = 0;
  Region tap_pixels, tap_numbers, tap_weights;
};

void plan_sampling(SamplingPlan& plan, const SamplingProblem& problem, const Platform& platform);

}  // namespace bevops::gpu
