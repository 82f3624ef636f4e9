#pragma once

#include "cpu/coordinate_map.h"
#include "ops/voxels/voxelize/problem.h"

namespace bevops::voxels {

// A task takes a tile of points, in one run for each scene that it meets.
inline constexpr int64_t kTilePoints = 512;

struct VoxelPlan : Plan {
  int64_t scene_workers = 1;
  coordinate_map::MapPlan map;
  Region<int32_t> points;  // of its entries
};

void plan_on_cpu(VoxelPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::voxels
