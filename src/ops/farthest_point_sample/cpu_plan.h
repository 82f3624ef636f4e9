#pragma once

#include "ops/farthest_point_sample/sample.h"
#include "ops/points/forest.h"

namespace bevops::farthest {

struct SamplePlan : Plan {
  bool scenes_share_points = false;  // so that one tree serves a broadcast batch
  ForestPlan forest;
  Region distances;  // for each worker
};

void plan_on_cpu(SamplePlan& plan, const Call& call, const Platform& platform);

}  // namespace bevops::farthest
