// Finds the voxels of voxel_reduce on CUDA, by sorting the rows of coordinates.
#pragma once

#include "cuda/groups.h"

namespace bevops::gpu {

struct RowSortPlan {
  RowSortPlan() = default;
  RowSortPlan(Plan& plan, int64_t rows);

  SortPlan sort;
  Region starts, bounds, marks;
};

// Also allocates and writes the voxels' coordinates, and writes each point's voxel.
Groups find_voxels(const RowSortPlan& plan, Job& job);

}  // namespace bevops::gpu
