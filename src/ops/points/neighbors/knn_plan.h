#pragma once

#include "ops/points/common/forest.h"
#include "ops/points/neighbors/problem.h"

namespace bevops::neighbors {

// Sorting networks hold this many rows of candidates in registers.
inline constexpr int64_t kRowsPerBlock = 8;

// A task searches for a tile of queries, in the order of their own trees.
struct KnnPlan : Plan {
  Rule rule;
  ForestPlan x, y;
  int64_t tile_queries = 1;
  Region<int64_t> starts;
  // For each worker.
  NumberRegion packet;
  Region<double> shortlists;
  // Or, if every point is ranked, three and two for each worker.
  bool ranks_all = false;
  NumberRegion ranked_numbers;
  Region<uint64_t> ranked_items;
};

void plan_knn(KnnPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::neighbors
