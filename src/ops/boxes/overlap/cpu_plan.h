#pragma once

#include <cstdint>

#include "ops/boxes/common/tile.h"
#include "ops/boxes/overlap/problem.h"

namespace bevops::box_overlap {

enum class Pairing : uint8_t { kLanesAcrossB, kLanesAcrossA, kAligned };

struct OverlapPlan : Plan {
  Pairing pairing = Pairing::kLanesAcrossB;
  int64_t tile_a = 1;
  int64_t tile_b = 1;
  // One of each for every worker.
  Region<std::byte> boxes_a, boxes_b;  // a BoxTile each
  NumberRegion column;
};

void plan_on_cpu(OverlapPlan& plan, const Call& call, const Platform& platform);

// How one side's gradient is summed. A task owns a tile of that side's boxes, and takes them
// through one segment of the other side's.
struct GradientSide {
  // These set the order of additions, and so follow from the shapes alone.
  bool lanes_across_own = true;
  int64_t segment = 1;
  int64_t segments = 1;

  int64_t own_tile = 1;
  int64_t other_tile = 1;
  int64_t tasks = 0;
  NumberRegion partial_sums;  // one for each segment, if there are several
};

struct GradientPlan : Plan {
  std::array<GradientSide, 2> sides;
  int64_t pitch = 0;  // of every array below
  // One of each for every worker.
  Region<std::byte> boxes_a, boxes_b;
  NumberRegion grad, sums, numbers;
};

void plan_backward_on_cpu(GradientPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::box_overlap
