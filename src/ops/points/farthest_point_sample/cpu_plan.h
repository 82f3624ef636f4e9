#pragma once

#include "ops/points/common/forest.h"
#include "ops/points/farthest_point_sample/problem.h"

namespace bevops::farthest {

struct SamplePlan : Plan {
  bool scenes_share_points = false;  // so that one tree serves a broadcast batch
  ForestPlan forest;
  NumberRegion distances;  // for each worker
};

void plan_on_cpu(SamplePlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::farthest
