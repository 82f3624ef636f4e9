// Reads a strided vector of int32 or int64, on the host or on a device.
#pragma once

#include <cstdint>

#include "bevops/array.h"
#include "core/arithmetic.h"

namespace bevops {

struct IndexVector {
  IndexVector() = default;
  // A vector, or one column of a matrix.
  explicit IndexVector(const ArrayView& array, int64_t column = 0)
      : data(array.data),
        size(array.shape[0]),
        stride(array.strides[0]),
        first(column == 0 ? 0 : column * array.strides[1]),
        wide(array.dtype == DType::kInt64) {}

  BEVOPS_HOST_DEVICE int64_t operator[](int64_t i) const {
    const int64_t at = first + (i * stride);
    return wide ? static_cast<const int64_t*>(data)[at] : static_cast<const int32_t*>(data)[at];
  }

  const void* data = nullptr;
  int64_t size = 0;
  int64_t stride = 0;
  int64_t first = 0;
  bool wide = false;
};

// Calls work(indices), with a pointer in their place if they are contiguous.
template <class Work>
auto with_plain_indices(const IndexVector& indices, Work work) {
  if (indices.stride != 1) return work(indices);
  if (indices.wide) return work(static_cast<const int64_t*>(indices.data) + indices.first);
  return work(static_cast<const int32_t*>(indices.data) + indices.first);
}

}  // namespace bevops
