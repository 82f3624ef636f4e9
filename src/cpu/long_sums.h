// Weighted sums of rows, for samples with many taps each. A row's sums all stay in registers, so
// that the taps are walked once, and half rows are widened as they are read.
#pragma once

#include "cpu/lanes.h"
#include "cpu/rows.h"

namespace bevops {

// Whether gather_long_sums takes `width` channels of that type, for sums in `real`.
inline bool has_long_sums(DType source, DType real, int64_t width) {
  return width >= kMaxLanes && (source == real || real == DType::kFloat32);
}

// RowKernels::gather with the same bits, for ragged taps of which none is outside.
template <class Real>
void gather_long_sums(const Taps<Real>& taps, ConstMatrix source, int64_t width, Rows<Real> sums);

}  // namespace bevops
