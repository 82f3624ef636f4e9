#pragma once

#include "ops/voxelize/voxelize.h"

namespace bevops::voxels {

// A task takes a tile of points, in one run for each scene that it meets.
inline constexpr int64_t kTilePoints = 512;

struct Voxel {
  uint64_t key;
  int64_t size;  // without the limit
};

// A hash table stays sparse, since each collision is a mispredicted branch.
int table_bits(int64_t voxels);

struct VoxelPlan : Plan {
  int64_t scene_workers = 1;
  // One entry for each point in the grid, packed at the front of its run.
  Region keys, indices;
  Region voxels;  // each scene's, from the place of its first point
  Region table;   // for each of scene_workers
};

void plan_on_cpu(VoxelPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::voxels
