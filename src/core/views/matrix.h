// Views of an array as matrices, whose element type is known only at run time.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "bevops/array.h"
#include "core/arithmetic.h"

namespace bevops {

template <class Byte>
struct BasicMatrix {
  Byte* data = nullptr;
  DType dtype = DType::kFloat32;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  BEVOPS_HOST_DEVICE BasicMatrix advanced(int64_t elements) const {
    return {data + (elements * size_of(dtype)), dtype, row_stride, column_stride};
  }
  BEVOPS_HOST_DEVICE BasicMatrix from(int64_t row, int64_t column = 0) const {
    return advanced((row * row_stride) + (column * column_stride));
  }
  BasicMatrix transposed() const { return {data, dtype, column_stride, row_stride}; }
  template <std::same_as<const std::byte> Const>
  BEVOPS_HOST_DEVICE operator BasicMatrix<Const>() const {
    return {data, dtype, row_stride, column_stride};
  }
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

// The row of a tap that reads no pixel.
inline constexpr int64_t kOutside = -1;

// As wide as the real type, so that both fill a vector. Plans choose double where this needs it.
template <class Real>
using RowIndex = std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>;

struct Extent {
  int64_t rows = 0;
  int64_t columns = 0;
};

// One matrix for each image. Images are numbered through two axes, such as batch and head.
template <class Byte>
struct BasicImages {
  BasicMatrix<Byte> first;
  int64_t outer_stride = 0;
  int64_t inner_size = 1;
  int64_t inner_stride = 0;

  BEVOPS_HOST_DEVICE BasicMatrix<Byte> operator[](int64_t image) const {
    if (inner_size == 1) return first.advanced(image * outer_stride);
    return first.advanced((image / inner_size * outer_stride) +
                          (image % inner_size * inner_stride));
  }
  template <std::same_as<const std::byte> Const>
  operator BasicImages<Const>() const {
    return {first, outer_stride, inner_size, inner_stride};
  }
};

template <class Byte, class... Strides>
BasicImages(BasicMatrix<Byte>, Strides...) -> BasicImages<Byte>;

using ConstImages = BasicImages<const std::byte>;
using Images = BasicImages<std::byte>;

}  // namespace bevops
