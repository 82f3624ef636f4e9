#pragma once

#include "core/matrix.h"
#include "core/planning.h"

namespace bevops {

// A row for each point. Any axes before the last must merge into one.
inline ConstMatrix rows_of(const ArrayView& array) {
  const int last = array.rank() - 1;
  return matrix_of(array, merged_stride(array, 0, last - 1), array.strides[last]);
}

}  // namespace bevops
