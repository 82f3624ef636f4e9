// The gradient of a reduction of rows, on the CPU.
#pragma once

#include "cpu/row_groups.h"

namespace bevops {

struct SpreadPlan {
  SpreadPlan() = default;
  SpreadPlan(Plan& plan, Extent source, int64_t groups, DType real, Reduction reduction,
             const Platform& platform);

  DType real = DType::kFloat32;
  Reduction reduction = Reduction::kSum;
  int64_t channels = 0;
  int64_t groups = 0;
  int64_t tile_rows = 1;
  Split split;
  NumberRegion rows;      // a tile for each worker
  Region<int64_t> picks;  // the same
  Region<int32_t> sizes;
  RowGroupsPlan extremes;
  NumberRegion winners;
};

// From a row of `grad` for each group, a row of the dense `target` for each of `source`. An
// extreme's goes to the lowest tied row, and only extremes read `source`. An index may be -1.
void spread_gradient(const SpreadPlan& plan, const Job& job, const IndexVector& index,
                     ConstMatrix source, ConstMatrix grad, Matrix target);

}  // namespace bevops
