// The vocabulary of the .inc files that CPU and CUDA share, for one thread's numbers. The names
// are Highway's; cpu/simd-inl.h is the other half.
#pragma once

#include <cuda_runtime.h>

#include <cmath>

#define BEVOPS_LANEWISE __device__ __forceinline__
#define BEVOPS_LAMBDA
#ifdef __CUDACC__
#define BEVOPS_UNROLL _Pragma("unroll")
#define BEVOPS_UNROLL_TWICE _Pragma("unroll 2")
#define BEVOPS_NO_UNROLL _Pragma("unroll 1")
#else
#define BEVOPS_UNROLL
#define BEVOPS_UNROLL_TWICE
#define BEVOPS_NO_UNROLL
#endif

namespace bevops::gpu {

template <class V>
using Lane = V;

// clang-format off
template <class V, class Number> BEVOPS_LANEWISE V splat(Number value) { return static_cast<V>(value); }
template <class V> BEVOPS_LANEWISE V Min(V a, V b) { return std::fmin(a, b); }
template <class V> BEVOPS_LANEWISE V Max(V a, V b) { return std::fmax(a, b); }
template <class V> BEVOPS_LANEWISE V Abs(V v) { return std::fabs(v); }
template <class V> BEVOPS_LANEWISE V Neg(V v) { return -v; }
template <class V> BEVOPS_LANEWISE V Sqrt(V v) { return std::sqrt(v); }
template <class V> BEVOPS_LANEWISE V Floor(V v) { return std::floor(v); }
template <class V> BEVOPS_LANEWISE V Ceil(V v) { return std::ceil(v); }
template <class V> BEVOPS_LANEWISE V Round(V v) { return std::rint(v); }
template <class V> BEVOPS_LANEWISE V MulAdd(V a, V b, V c) { return std::fma(a, b, c); }
template <class V> BEVOPS_LANEWISE V NegMulAdd(V a, V b, V c) { return std::fma(-a, b, c); }
template <class V> BEVOPS_LANEWISE bool IsNaN(V v) { return std::isnan(v); }
template <class V> BEVOPS_LANEWISE V IfThenElse(bool mask, V yes, V no) { return mask ? yes : no; }
template <class V> BEVOPS_LANEWISE V IfThenElseZero(bool mask, V yes) { return mask ? yes : 0; }
template <class V> BEVOPS_LANEWISE V IfThenZeroElse(bool mask, V no) { return mask ? 0 : no; }
// clang-format on
BEVOPS_LANEWISE bool And(bool a, bool b) { return a && b; }
BEVOPS_LANEWISE bool AndNot(bool a, bool b) { return !a && b; }
BEVOPS_LANEWISE bool Or(bool a, bool b) { return a || b; }
BEVOPS_LANEWISE bool Xor(bool a, bool b) { return a != b; }

}  // namespace bevops::gpu
