#pragma once

#include <cstdint>

#include "ops/points/neighbors/problem.h"

namespace bevops::neighbors {

// From this many axes on, queries go through a sieve, so many at a time.
inline constexpr int64_t kSievedDimensions = 8;
inline constexpr int kSievedQueries = 8;

// A task searches for the groups of queries that begin within its tile.
struct RadiusPlan : Plan {
  Rule rule;  // if it skips the query itself, its cap has room for that too
  DType real = DType::kFloat32;
  int64_t dimensions = 1;
  int64_t tile_queries = 1;
  NumberRegion x, y;
  Region<int64_t> starts;
  // One of each for every worker.
  NumberRegion stack, first_spare, second_spare, distances, bounds, packet;
  Region<uint8_t> marks;
};

void plan_radius(RadiusPlan& plan, const Call& call, const Platform& platform);

// Halving a group costs two filters and a fixed overhead, and shortens each query's scan a little.
inline bool worth_halving(int64_t queries, int64_t candidates, int64_t dimensions) {
  // A sieved query costs less, and a filter sheds less with each axis.
  const int64_t queries_per_filter =
      dimensions < kSievedDimensions ? 32 : 8 * std::min<int64_t>(dimensions, 64);
  constexpr int64_t kOverheadInPairs = 5000;
  return (queries - queries_per_filter) * candidates > kOverheadInPairs;
}

}  // namespace bevops::neighbors
