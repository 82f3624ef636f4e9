// The CPU plan of the RoI pools. A task scans its scene's points for each of a few boxes, or in the
// backward pass for all of them, since it must own the points' sums.
#pragma once

#include "cpu/segments.h"
#include "ops/boxes/common/tile.h"
#include "ops/boxes/roi_pool/problem.h"

namespace bevops::roi_pool {

struct PoolPlan : Plan {
  static constexpr int64_t kBoxesPerTask = 4;
  static constexpr int64_t kMarkedTogether = 64;  // points, as the bits of a word
  static constexpr int64_t kRowsPerCopy = 64;

  PoolProblem problem;
  // The points' x, y and z, for each scene that has its own.
  int64_t distinct_scenes = 0;
  int64_t pitch = 0;
  NumberRegion columns;

  // One of each for every worker.
  Region<std::byte> prepared;  // a BoxTile
  Region<int64_t> members;
  NumberRegion rows;  // of features, on their way
  Region<int32_t> cells;
  Region<uint64_t> entries;  // two lists
  Region<int64_t> starts, occupied;
  Region<double> grads, sums;
  Region<int32_t> winners;
  SegmentPlan segments;
};

void plan_on_cpu(PoolPlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::roi_pool
