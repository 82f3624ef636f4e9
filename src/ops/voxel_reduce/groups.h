// The points of each voxel, on the CPU.
#pragma once

#include "ops/voxel_reduce/reduce.h"

namespace bevops::reduction {

struct GroupsPlan {
  GroupsPlan() = default;
  GroupsPlan(Plan& plan, const Call& call, const Platform& platform);

  Split split;        // of the points, into one task for each worker
  Region items;       // two, for the sort to go back and forth between
  Region histograms;  // for each task
  Region starts;
};

struct Groups {
  int64_t voxels = 0;
  const int64_t* starts = nullptr;  // into `points`, for each voxel and then the end
  const int64_t* points = nullptr;  // by voxel, and then by index
  IndexVector inverse;

  int64_t size(int64_t voxel) const { return starts[voxel + 1] - starts[voxel]; }
};

// Sorts the forward call's coordinates. It allocates the outputs, and fills all but the features.
Groups group_by_coords(const GroupsPlan& plan, Job& job);

// For the backward call. It finds only as much as the reduction needs: no points unless for the
// maximum, and no starts for a sum.
Groups group_by_inverse(const GroupsPlan& plan, const Job& job);

}  // namespace bevops::reduction
