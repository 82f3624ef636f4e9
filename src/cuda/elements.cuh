// Reads and writes numbers of any element type, singly or in packs of up to 16 bytes.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "core/views/matrix.h"
#include "cuda/lanewise.cuh"

namespace bevops::gpu {

template <class To, class From>
BEVOPS_LANEWISE To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<From, Float16>) {
    return convert<To>(__half2float(__ushort_as_half(value.bits)));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return convert<To>(__bfloat162float(__ushort_as_bfloat16(value.bits)));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return {__half_as_ushort(__float2half_rn(static_cast<float>(value)))};
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return {__bfloat16_as_ushort(__float2bfloat16_rn(static_cast<float>(value)))};
  } else {
    return static_cast<To>(value);
  }
}

// The compiler loses track of where computed addresses point, and then takes slower instructions.
template <class T>
BEVOPS_LANEWISE T* in_global_memory(T* pointer) {
#ifdef __CUDACC__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

template <class T, class Byte>
BEVOPS_LANEWISE auto* data_as(const BasicMatrix<Byte>& matrix) {
  using Element = std::conditional_t<std::is_const_v<Byte>, const T, T>;
  return in_global_memory(reinterpret_cast<Element*>(matrix.data));
}

// first + row * stride, for a row that is not negative. The compiler takes seven instructions for
// this, where a 32-bit row needs two.
template <class T, class Index>
BEVOPS_LANEWISE T* row_from(T* first, Index row, int64_t stride) {
#ifdef __CUDACC__
  if constexpr (sizeof(Index) == 4) {
    T* found;
    asm volatile(
        "{ .reg .u32 step_low, step_high, low, high;\n"
        "  mov.b64 {step_low, step_high}, %3;\n"
        "  mad.wide.u32 %0, %2, step_low, %1;\n"
        "  mov.b64 {low, high}, %0;\n"
        "  mad.lo.u32 high, %2, step_high, high;\n"
        "  mov.b64 %0, {low, high}; }"
        : "=l"(found)
        : "l"(first), "r"(row), "l"(stride * sizeof(T)));
    return in_global_memory(found);
  }
#endif
  return first + (row * stride);
}

// Calls work(data) with a pointer of the matrix's type. That is the same for every thread, so these
// branches never diverge. But a load in one waits for its value, so batch loads inside one call.
template <class Byte, class Work>
BEVOPS_LANEWISE auto with_float_data(const BasicMatrix<Byte>& matrix, Work work) {
  if (matrix.dtype == DType::kFloat32) return work(data_as<float>(matrix));
  if (matrix.dtype == DType::kFloat64) return work(data_as<double>(matrix));
  if (matrix.dtype == DType::kFloat16) return work(data_as<Float16>(matrix));
  return work(data_as<BFloat16>(matrix));
}

// A loaded number that waits to be used. Halves get a register each, since packing two into one
// would wait for both loads.
template <class T>
using Held = std::conditional_t<sizeof(T) == 2, uint32_t, T>;

template <class T>
BEVOPS_LANEWISE Held<T> hold(const T& element) {
  if constexpr (sizeof(T) == 2) {
    return element.bits;
  } else {
    return element;
  }
}

template <class T>
BEVOPS_LANEWISE T released(Held<T> held) {
  if constexpr (sizeof(T) == 2) {
    return {static_cast<uint16_t>(held)};
  } else {
    return held;
  }
}

template <class Element, class From>
BEVOPS_LANEWISE void assign(Element& element, From value) {
  element = convert<Element>(value);
}

template <class Byte>
BEVOPS_LANEWISE int64_t offset_of(const BasicMatrix<Byte>& matrix, int64_t row, int64_t column) {
  return (row * matrix.row_stride) + (column * matrix.column_stride);
}

template <class Real>
BEVOPS_LANEWISE Real load(const ConstMatrix& matrix, int64_t row, int64_t column) {
  const int64_t at = offset_of(matrix, row, column);
  return with_float_data(matrix, [at](const auto* data) { return convert<Real>(data[at]); });
}

template <class Real>
BEVOPS_LANEWISE void store(const Matrix& matrix, int64_t row, int64_t column, Real value) {
  const int64_t at = offset_of(matrix, row, column);
  with_float_data(matrix, [&](auto* data) { assign(data[at], value); });
}

BEVOPS_LANEWISE int64_t load_integer(const ConstMatrix& matrix, int64_t row, int64_t column) {
  const int64_t at = offset_of(matrix, row, column);
  return matrix.dtype == DType::kInt64 ? data_as<int64_t>(matrix)[at]
                                       : data_as<int32_t>(matrix)[at];
}

BEVOPS_LANEWISE void store_integer(const Matrix& matrix, int64_t row, int64_t column,
                                   int64_t value) {
  const int64_t at = offset_of(matrix, row, column);
  if (matrix.dtype == DType::kInt64) {
    data_as<int64_t>(matrix)[at] = value;
  } else {
    data_as<int32_t>(matrix)[at] = static_cast<int32_t>(value);
  }
}

template <class Real>
struct Pair {
  Real x, y;
};

// Two columns side by side, which may also be integers.
template <class Real, bool kTakesIntegers = false>
BEVOPS_LANEWISE Pair<Real> load_pair(const ConstMatrix& matrix, int64_t row, int64_t column) {
  const int64_t at = offset_of(matrix, row, column);
  const auto read = [&](const auto* data) {
    return Pair<Real>{convert<Real>(data[at]), convert<Real>(data[at + matrix.column_stride])};
  };
  if constexpr (kTakesIntegers) {
    if (matrix.dtype == DType::kInt64) return read(data_as<int64_t>(matrix));
    if (matrix.dtype == DType::kInt32) return read(data_as<int32_t>(matrix));
  }
  return with_float_data(matrix, read);
}

template <class Real>
BEVOPS_LANEWISE void store_pair(const Matrix& matrix, int64_t row, int64_t column,
                                Pair<Real> pair) {
  const int64_t at = offset_of(matrix, row, column);
  with_float_data(matrix, [&](auto* data) {
    assign(data[at], pair.x);
    assign(data[at + matrix.column_stride], pair.y);
  });
}

inline constexpr int64_t kPackBytes = 16;

// Its alignment lets the compiler move it with the widest loads and stores.
template <class T, int kSize>
struct alignas(sizeof(T) * kSize < kPackBytes ? sizeof(T) * kSize : kPackBytes) Pack {
  T at[kSize];
};

template <class To, class From, int kSize>
BEVOPS_LANEWISE Pack<To, kSize> convert_pack(const Pack<From, kSize> from) {
  Pack<To, kSize> to;
  BEVOPS_UNROLL
  for (int i = 0; i < kSize; ++i) to.at[i] = convert<To>(from.at[i]);
  return to;
}

// Whether every row of every image starts at a multiple of 16 bytes, and has unit stride. An axis
// of one element may have any stride.
inline bool has_aligned_rows(const ConstImages& images, int64_t count, int64_t rows) {
  const int64_t strides = (rows > 1 ? images.first.row_stride : 0) |
                          (count > images.inner_size ? images.outer_stride : 0) |
                          (images.inner_size > 1 ? images.inner_stride : 0);
  return images.first.column_stride == 1 &&
         strides % (kPackBytes / size_of(images.first.dtype)) == 0 &&
         reinterpret_cast<uintptr_t>(images.first.data) % kPackBytes == 0;
}

// Whether one atomic adds 16 bytes of this type. It is for device code alone.
template <class Real>
inline constexpr bool kAddsPacks =
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
    std::is_same_v<Real, float>;
#else
    false;
#endif

// Only where kAddsPacks. The call depends on the type, so other builds never look it up.
template <class Real>
BEVOPS_LANEWISE void atomic_add(Real* to, const Pack<Real, 4>& values) {
  const auto& at = values.at;
  auto four = make_float4(at[0], at[1], at[2], at[3]);
  atomicAdd(reinterpret_cast<decltype(four)*>(to), four);
}

}  // namespace bevops::gpu
