// How a warp keeps a query's nearest points on CUDA: the best 32 stand in order across its lanes.
// For more it searches again, through the shell that lies beyond the last one found.
#pragma once

#include <limits>

#include "ops/points/neighbors/search.cuh"

namespace bevops::gpu {

template <class Real>
struct Candidate {
  // It comes after every point, even one whose distance overflows.
  static __device__ Candidate none() { return {std::numeric_limits<Real>::infinity(), kNoPoint}; }

  __device__ bool precedes(Candidate other) const {
    return distance < other.distance || (distance == other.distance && index < other.index);
  }
  __device__ Candidate of_lane(int lane) const {
    return {__shfl_sync(kWholeWarp, distance, lane), __shfl_sync(kWholeWarp, index, lane)};
  }

  Real distance;
  uint32_t index;
};

template <class Real>
class Ranking {
 public:
  BEVOPS_LANEWISE void begin(const neighbors::Rule& rule) { kept_ = worst_ = limit_of(rule); }

  BEVOPS_LANEWISE bool wants(Candidate<Real> bound) const { return bound.precedes(worst_); }
  BEVOPS_LANEWISE Real distance_passed() const { return passed_.distance; }

  // Each lane brings one. A search is for the next `wanted` points, at most 32.
  BEVOPS_LANEWISE void offer(Candidate<Real> own, int lane, int wanted) {
    for_each_voter(wants(own) && passed_.precedes(own), [&](int voter) {
      const Candidate<Real> next = own.of_lane(voter);
      const Candidate<Real> before = kept_.of_lane(lane > 0 ? lane - 1 : 0);
      if (next.precedes(kept_)) kept_ = lane > 0 && next.precedes(before) ? before : next;
    });
    worst_ = kept_.of_lane(wanted - 1);
  }

  // Writes what the search found, and returns how many that was.
  BEVOPS_LANEWISE int end(const neighbors::Rule& rule, int lane, int wanted, int64_t* to) {
    passed_ = worst_;
    const bool found = lane < wanted && kept_.precedes(limit_of(rule));
    if (found) to[lane] = kept_.index;
    return __popc(__ballot_sync(kWholeWarp, found));
  }

 private:
  static BEVOPS_LANEWISE Candidate<Real> limit_of(const neighbors::Rule& rule) {
    return rule.is_knn ? Candidate<Real>::none() : Candidate<Real>{rule.squared_radius<Real>(), 0};
  }

  Candidate<Real> passed_{-1, 0};  // the last of the earlier searches
  Candidate<Real> kept_{};
  Candidate<Real> worst_{};
};

BEVOPS_LANEWISE int wanted_after(const neighbors::Rule& rule, int64_t found) {
  return static_cast<int>(std::min(rule.cap - found, int64_t{kWarpSize}));
}

// A bitonic network whose comparisons all send the lower first, so that any length will do.
BEVOPS_LANEWISE void sort_in_warp(int64_t* row, int64_t count, int lane) {
  for (int64_t run = 1; run < count; run *= 2) {
    for (int64_t step = run; step > 0; step /= 2) {
      __syncwarp();
      for (int64_t i = lane; i < count; i += kWarpSize) {
        const int64_t other = i ^ (step == run ? (2 * run) - 1 : step);
        if (other <= i || other >= count) continue;
        const int64_t first = row[i];
        const int64_t second = row[other];
        row[i] = std::min(first, second);
        row[other] = std::max(first, second);
      }
    }
  }
}

// The nearest within a radius are listed in index order.
BEVOPS_LANEWISE void finish_ranked_row(const neighbors::Rule& rule, const Findings& findings,
                                       int64_t query, int lane, int64_t count) {
  if (!rule.is_knn) sort_in_warp(findings.row_of(query), count, lane);
  findings.finish_row(query, lane, count);
}

}  // namespace bevops::gpu
