// Orders each scene's points so that near ones come together. It sets speed alone, never a result.
#pragma once

#include "cuda/sort.h"
#include "ops/points/common/cloud.cuh"

namespace bevops::gpu {

struct ZOrderPlan {
  ZOrderPlan() = default;
  ZOrderPlan(Plan& plan, int64_t size, DType real);

  SortPlan sort;
  NumberRegion rulers;
};

// Returns the points' indices, by scene and then in the Z-order of their first `axes`, with ties to
// the lower index. A scene's non-finite points come last.
template <class Real>
const uint32_t* sort_in_z_order(const ZOrderPlan& plan, const Job& job, const Columns<Real>& cloud,
                                const SceneIndex& scenes, int64_t axes);

}  // namespace bevops::gpu
