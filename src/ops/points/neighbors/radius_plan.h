#pragma once

#include <cstdint>

#include "ops/points/neighbors/problem.h"

namespace bevops::neighbors {

// A task searches for the groups of queries that begin within its tile.
struct RadiusPlan : Plan {
  Rule rule;  // if it skips the query itself, its cap has room for that too
  DType real = DType::kFloat32;
  int64_t dimensions = 1;
  int64_t tile_queries = 1;
  NumberRegion x, y;
  Region<int64_t> starts;
  // One of each for every worker.
  NumberRegion stack, first_spare, second_spare, distances, bounds;
};

void plan_radius(RadiusPlan& plan, const Call& call, const Platform& platform);

// Halving a group costs two filters and a fixed overhead, and shortens each query's scan a little.
inline bool worth_halving(int64_t queries, int64_t candidates) {
  constexpr int64_t kQueriesPerFilter = 32;
  constexpr int64_t kOverheadInPairs = 5000;
  return (queries - kQueriesPerFilter) * candidates > kOverheadInPairs;
}

}  // namespace bevops::neighbors
