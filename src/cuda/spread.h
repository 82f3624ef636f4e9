// The gradient of a reduction of rows, on the device.
#pragma once

#include "cuda/segments.h"

namespace bevops::gpu {

struct SpreadPlan {
  SpreadPlan() = default;
  SpreadPlan(Plan& plan, Extent source, int64_t count, DType real, Reduction reduction,
             const Platform& platform);

  DType real = DType::kFloat32;
  Reduction reduction = Reduction::kSum;
  int64_t channels = 0;
  int64_t count = 0;  // of groups
  GroupsPlan groups;
  SegmentPlan segments;
  Region<int32_t> winners;
};

// From a row of `grad` for each group, a row of `target` for each of `source`. An extreme's goes to
// the lowest tied row, and only extremes read `source`. An index may be -1.
void spread_gradient(const SpreadPlan& plan, const Job& job, const IndexVector& index,
                     const ConstMatrix& source, const ConstMatrix& grad, const Matrix& target);

}  // namespace bevops::gpu
