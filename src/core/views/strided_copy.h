#pragma once

#include <algorithm>

#include "bevops/array.h"
#include "bevops/plan.h"

namespace bevops {

// Copies elements `range` of a host array, counted in row-major order.
template <class T>
void copy_elements(const ArrayView& from, Range range, T* to) {
  const int last = from.rank() - 1;
  Dims index = from.shape;
  int64_t offset = 0;
  int64_t rest = range.begin;
  for (int axis = last; axis >= 0; --axis) {
    index[axis] = rest % from.shape[axis];
    rest /= from.shape[axis];
    offset += index[axis] * from.strides[axis];
  }
  for (int64_t at = range.begin; at < range.end;) {
    const int64_t run = std::min(from.shape[last] - index[last], range.end - at);
    const int64_t step = from.strides[last];
    for (int64_t i = 0; i < run; ++i) to[at + i] = from.as<T>()[offset + (i * step)];
    at += run;
    index[last] += run;
    offset += run * step;
    for (int axis = last; axis > 0 && index[axis] == from.shape[axis]; --axis) {
      offset += from.strides[axis - 1] - (index[axis] * from.strides[axis]);
      index[axis] = 0;
      ++index[axis - 1];
    }
  }
}

}  // namespace bevops
