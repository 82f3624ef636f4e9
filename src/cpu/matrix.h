// Moves tiles between the caller's arrays, of any type and strides, and a kernel's scratch, where
// they are float or double with unit stride. That is why no kernel is compiled for each type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "bevops/array.h"

namespace bevops {

template <class Byte>
struct BasicMatrix {
  Byte* data = nullptr;
  DType dtype = DType::kFloat32;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  BasicMatrix advanced(int64_t elements) const {
    return {data + (elements * size_of(dtype)), dtype, row_stride, column_stride};
  }
  BasicMatrix from(int64_t row, int64_t column = 0) const {
    return advanced((row * row_stride) + (column * column_stride));
  }
  BasicMatrix transposed() const { return {data, dtype, column_stride, row_stride}; }
  operator BasicMatrix<const std::byte>() const { return {data, dtype, row_stride, column_stride}; }
};

using ConstMatrix = BasicMatrix<const std::byte>;
using Matrix = BasicMatrix<std::byte>;

inline ConstMatrix matrix_of(const ArrayView& array, int64_t row_stride, int64_t column_stride) {
  return {array.as<std::byte>(), array.dtype, row_stride, column_stride};
}
inline Matrix matrix_of(const Array& array, int64_t row_stride, int64_t column_stride) {
  return {array.as<std::byte>(), array.spec.dtype, row_stride, column_stride};
}
template <class T>
auto matrix_of(T* data, int64_t row_stride, int64_t column_stride = 1) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return BasicMatrix<Byte>{reinterpret_cast<Byte*>(data), dtype_of<std::remove_const_t<T>>(),
                           row_stride, column_stride};
}

struct Extent {
  int64_t rows = 0;
  int64_t columns = 0;
};

// Sets to +0 a matrix whose columns have unit stride.
void clear_matrix(Matrix matrix, Extent extent);

// Converts as it copies. `to` has a floating-point type, and is float64 if `from` holds integers.
void copy_matrix(ConstMatrix from, Matrix to, Extent extent);

// Copies into scratch rows, and fills each with zeros up to the next. Rows are 1 element apart or
// a multiple of 4, and at least as wide a type as `from`. Planar sources are transposed in vectors.
void load_rows(ConstMatrix from, Matrix scratch, Extent extent);

// The reverse of load_rows.
void store_rows(ConstMatrix scratch, Matrix to, Extent extent);

// Like load_rows, but scratch row i is row picks[i] of `from`.
void load_picked_rows(ConstMatrix from, const int64_t* picks, Matrix scratch, Extent extent);

}  // namespace bevops
