#pragma once

#include "ops/voxelize/voxelize.h"

namespace bevops::voxels {

// A task takes a tile of points, in one run for each scene that it meets.
inline constexpr int64_t kTilePoints = 512;

struct VoxelPlan : Plan {
  int64_t scene_workers = 1;
  Region keys, points, firsts, ranks, tallies;  // the fields of Entries
  Region table;                                 // for each of scene_workers
};

void plan_on_cpu(VoxelPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::voxels
