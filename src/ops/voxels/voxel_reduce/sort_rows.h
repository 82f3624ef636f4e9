// Finds the voxels of voxel_reduce on the CPU, by sorting the rows of coordinates.
#pragma once

#include "cpu/segments.h"
#include "cpu/sort.h"
#include "ops/voxels/voxel_reduce/problem.h"

namespace bevops::reduction {

struct RowSortPlan {
  RowSortPlan() = default;
  RowSortPlan(Plan& plan, int64_t rows, const Platform& platform);

  SortPlan sort;
  Region<uint64_t> items;  // two, for the sort to go back and forth between
  Region<int64_t> starts;
};

// Also allocates the outputs, and fills all but the features.
Segments find_voxels(const RowSortPlan& plan, Job& job);

}  // namespace bevops::reduction
