#include "core/views/layout.h"

#include "core/arithmetic.h"

namespace bevops {

int64_t merged_stride(const ArraySpec& spec, int first, int last) {
  for (int axis = last; axis >= first; --axis) {
    if (spec.shape[axis] > 1) return spec.strides[axis];
  }
  return 1;
}

bool axes_merge(const ArraySpec& spec, int first, int last) {
  if (spec.elements() == 0) return true;
  int64_t expected = merged_stride(spec, first, last);
  for (int axis = last; axis >= first; --axis) {
    if (spec.shape[axis] > 1 && spec.strides[axis] != expected) return false;
    expected = checked_product(expected, spec.shape[axis]);
  }
  return true;
}

bool repeats_along(const ArraySpec& spec, int first, int last) {
  for (int axis = first; axis <= last; ++axis) {
    if (spec.shape[axis] > 1 && spec.strides[axis] == 0) return true;
  }
  return false;
}

ArraySpec without_repeats(ArraySpec spec, int first, int last) {
  for (int axis = first; axis <= last; ++axis) {
    if (repeats_along(spec, axis, axis)) spec.shape[axis] = 1;
  }
  return spec;
}

ArraySpec broadcast_from(const Dims& distinct, const ArraySpec& spec) {
  Dims strides = dense_strides(distinct);
  for (int axis = 0; axis < spec.rank(); ++axis) {
    if (distinct[axis] != spec.shape[axis]) strides[axis] = 0;
  }
  return {spec.dtype, spec.shape, strides, spec.device};
}

bool lacks_batch(const ArraySpec& spec) { return spec.rank() == 2 && spec.strides.size() == 2; }

ArrayView as_batch_of_one(ArrayView matrix) {
  matrix.shape = {1, matrix.shape[0], matrix.shape[1]};
  matrix.strides = {0, matrix.strides[0], matrix.strides[1]};
  return matrix;
}

}  // namespace bevops
