#pragma once

#include "ops/voxel_reduce/groups.h"

namespace bevops::reduction {

// A task takes a tile of voxels, or of points, one block of channels at a time.
struct ReducePlan : Plan {
  DType real = DType::kFloat32;
  int64_t channels = 0;
  int64_t block_channels = 0;  // and the pitch of a tile: whole vectors, or blocks of 16 bytes
  int64_t tile_rows = 1;
  GroupsPlan groups;
  Region rows, totals, picks;  // for each worker
  Region winners;              // a tile's pitch for each block of channels and voxel
};

void plan_on_cpu(ReducePlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::reduction
