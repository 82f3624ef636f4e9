#pragma once

#include "ops/farthest_point_sample/sample.h"
#include "ops/points/forest.h"

namespace bevops::farthest {

struct SamplePlan : Plan {
  ForestPlan forest;
  Region distances;  // for each worker
};

}  // namespace bevops::farthest
