#pragma once

#include <cstdint>

#include "cpu/lanes.h"
#include "ops/boxes_overlap_bev/overlap.h"

namespace bevops::box_overlap {

// A tile holds each box twice: in double, and in float with the rest of its centre.
inline constexpr int kDoubleFields = 7;
inline constexpr int kFloatFields = 9;

enum class Pairing : uint8_t { kLanesAcrossB, kLanesAcrossA, kAligned };

struct OverlapPlan : Plan {
  Pairing pairing = Pairing::kLanesAcrossB;
  int64_t tile_a = 1;
  int64_t tile_b = 1;
  // One of each for every worker.
  Region boxes_a, boxes_b, column;
};

void plan_on_cpu(OverlapPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::box_overlap
