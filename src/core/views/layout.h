// Other ways to see an array's axes.
#pragma once

#include <cstdint>

#include "bevops/array.h"
#include "core/views/matrix.h"

namespace bevops {

// Whether axes `first` to `last` can be walked with one stride, and that stride.
bool axes_merge(const ArraySpec& spec, int first, int last);
int64_t merged_stride(const ArraySpec& spec, int first, int last);

// Whether any of axes `first` to `last` is broadcast, and the array with each such axis cut to 1.
bool repeats_along(const ArraySpec& spec, int first, int last);
ArraySpec without_repeats(ArraySpec spec, int first, int last);

// How a row-major array of shape `distinct` is seen when it is broadcast to `spec`'s shape.
ArraySpec broadcast_from(const Dims& distinct, const ArraySpec& spec);

// The last axis gives the columns, such as a box's or a point's numbers. Rows follow the axis
// before it, and run on through any earlier ones that merge with that.
inline ConstMatrix rows_of(const ArrayView& array) {
  const int last = array.rank() - 1;
  return matrix_of(array, merged_stride(array, 0, last - 1), array.strides[last]);
}

// For an operator whose schema has a batch axis that callers may leave out. Its arguments are not
// checked yet, so their strides may not match their shapes.
bool lacks_batch(const ArraySpec& spec);
ArrayView as_batch_of_one(ArrayView matrix);

}  // namespace bevops
