#pragma once

#include "ops/boxes/common/tile.h"
#include "ops/boxes/points_in_boxes/problem.h"

namespace bevops::containment {

// A list holds x, y, z and index for points; the four bounds and index for boxes.
inline constexpr int kPointFields = 4;
inline constexpr int kBoundsFields = 5;

// Halving a group of points costs about as much as testing it against this many boxes.
inline constexpr int64_t kFewBoxes = 20;
inline constexpr int64_t kFewPoints = 6 * kMaxLanes;

struct ContainmentPlan : Plan {
  int64_t tile_points = 1;
  int64_t tile_boxes = 1;
  int halvings = 0;
  // One of each for every worker.
  Region<std::byte> prepared;  // a BoxTile
  NumberRegion point_lists, box_lists, hits;
};

void plan_on_cpu(ContainmentPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::containment
