// Reads and writes numbers of any element type, singly or in packs of up to 16 bytes.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "core/matrix.h"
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

// The type is the same for every thread, so the switch never diverges.
template <class Real>
BEVOPS_LANEWISE Real load(const ConstMatrix& matrix, int64_t row, int64_t column) {
  const int64_t at = (row * matrix.row_stride) + (column * matrix.column_stride);
  const void* const data = matrix.data;
  switch (matrix.dtype) {
    case DType::kFloat32: return convert<Real>(static_cast<const float*>(data)[at]);
    case DType::kFloat16: return convert<Real>(static_cast<const Float16*>(data)[at]);
    case DType::kBFloat16: return convert<Real>(static_cast<const BFloat16*>(data)[at]);
    case DType::kFloat64: return convert<Real>(static_cast<const double*>(data)[at]);
    case DType::kInt32: return convert<Real>(static_cast<const int32_t*>(data)[at]);
    default: return convert<Real>(static_cast<const int64_t*>(data)[at]);
  }
}

template <class Real>
BEVOPS_LANEWISE void store(const Matrix& matrix, int64_t row, int64_t column, Real value) {
  const int64_t at = (row * matrix.row_stride) + (column * matrix.column_stride);
  void* const data = matrix.data;
  switch (matrix.dtype) {
    case DType::kFloat32: static_cast<float*>(data)[at] = convert<float>(value); break;
    case DType::kFloat16: static_cast<Float16*>(data)[at] = convert<Float16>(value); break;
    case DType::kBFloat16: static_cast<BFloat16*>(data)[at] = convert<BFloat16>(value); break;
    default: static_cast<double*>(data)[at] = convert<double>(value);
  }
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

// Whether every row of every image starts at a multiple of 16 bytes, and has unit stride.
inline bool has_aligned_rows(const ConstImages& images) {
  const int64_t strides = images.first.row_stride | images.outer_stride | images.inner_stride;
  return images.first.column_stride == 1 &&
         strides * size_of(images.first.dtype) % kPackBytes == 0 &&
         reinterpret_cast<uintptr_t>(images.first.data) % kPackBytes == 0;
}

template <class Real, int kSize>
BEVOPS_LANEWISE void atomic_add(Real* to, const Pack<Real, kSize>& values) {
#if __CUDA_ARCH__ >= 900
  if constexpr (std::is_same_v<Real, float> && kSize % 4 == 0) {
    BEVOPS_UNROLL
    for (int i = 0; i < kSize; i += 4) {
      const float* four = values.at + i;
      atomicAdd(reinterpret_cast<float4*>(to + i), make_float4(four[0], four[1], four[2], four[3]));
    }
  } else
#endif
  {
    BEVOPS_UNROLL
    for (int i = 0; i < kSize; ++i) atomicAdd(to + i, values.at[i]);
  }
}

}  // namespace bevops::gpu
