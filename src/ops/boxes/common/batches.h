// Points and boxes come as a matrix of rows, or as a batch of matrices.
#pragma once

#include "core/views/layout.h"

namespace bevops::rotated {

inline int row_axis(const ArraySpec& array) { return array.rank() - 2; }
inline int64_t scenes_in(const ArraySpec& array) {
  return row_axis(array) > 0 ? array.shape[0] : 1;
}
inline int64_t rows_per_scene(const ArraySpec& array) { return array.shape[row_axis(array)]; }

inline ConstImages scenes_of(const ArrayView& array) {
  const int rows = row_axis(array);
  return {matrix_of(array, array.strides[rows], array.strides[rows + 1]), array.strides[0]};
}

}  // namespace bevops::rotated
