// Finds the voxels of voxel_reduce on CUDA, by sorting the rows of coordinates.
#pragma once

#include "cuda/group_by.h"
#include "ops/voxels/voxel_reduce/problem.h"

namespace bevops::gpu {

struct RowSortPlan {
  RowSortPlan() = default;
  RowSortPlan(Plan& plan, int64_t rows);

  SortPlan sort;
  Region<uint32_t> starts;
  Region<std::array<unsigned long long, reduction::kMaxColumns>> bounds;
  Region<int64_t> marks;
};

// Also allocates and writes the voxels' coordinates, and writes each point's voxel.
Groups find_voxels(const RowSortPlan& plan, Job& job);

}  // namespace bevops::gpu
