// What vector kernels need beyond Highway 1.0.3, the oldest release that bevops builds with.
// Include it after <hwy/highway.h>; like that header, it is compiled once for each target.
#if defined(BEVOPS_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_SIMD_INL_H
#undef BEVOPS_CPU_SIMD_INL_H
#else
#define BEVOPS_CPU_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

// Maths that CPU and CUDA share lives in .inc files, which each back end includes in its own
// namespace. There V is a Highway vector or one CUDA thread's number; the vocabulary is Highway's
// lane-wise operations, with Lane, splat and these macros.
#define BEVOPS_LANEWISE HWY_INLINE
#define BEVOPS_LAMBDA HWY_ATTR
#define BEVOPS_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class V>
using Lane = hn::TFromV<V>;

template <class V, class Number>
HWY_INLINE V splat(Number value) {
  return hn::Set(hn::DFromV<V>(), static_cast<Lane<V>>(value));
}

// bevops builds only targets whose vectors have a fixed size.
template <class D>
inline constexpr int64_t kLanes = static_cast<int64_t>(hn::MaxLanes(D()));

// Unlike FirstN, it takes any count that is not negative.
template <class D>
HWY_INLINE hn::Mask<D> first_lanes(D d, int64_t count) {
  return hn::FirstN(d, static_cast<size_t>(std::min(count, kLanes<D>)));
}

template <class D>
HWY_INLINE int64_t count_true(D d, hn::Mask<D> mask) {
  return static_cast<int64_t>(hn::CountTrue(d, mask));
}

// Bit i is lane i.
template <class D>
HWY_INLINE uint32_t bits_of(D d, hn::Mask<D> mask) {
  std::array<uint8_t, 8> bytes{};
  hn::StoreMaskBits(d, mask, bytes.data());
  // Only the bytes that were written, since a wider load would wait for their store.
  static_assert(kLanes<D> <= 16);
  return kLanes<D> <= 8 ? bytes[0] : bytes[0] | (uint32_t{bytes[1]} << 8);
}

// Loads `count` lanes, or all of them if there are fewer, and touches no memory beyond. The other
// lanes are 0.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* from, int64_t count) {
  if (count >= kLanes<D>) return hn::LoadU(d, from);
  if constexpr (sizeof(hn::Vec<D>) > 16) {
    return hn::MaskedLoad(first_lanes(d, count), d, from);
  } else {
    // Here a masked load reads every lane.
    hn::TFromD<D> lanes[kLanes<D>] = {};
    for (int64_t i = 0; i + 1 < kLanes<D>; ++i) lanes[i] = i < count ? from[i] : 0;
    return hn::LoadU(d, lanes);
  }
}

// Stores `count` lanes, or all of them if there are fewer.
template <class V>
HWY_INLINE void store_first(V v, int64_t count, Lane<V>* to) {
  const hn::DFromV<V> d;
  if (count >= kLanes<decltype(d)>) {
    hn::StoreU(v, d, to);
  } else if constexpr (sizeof(V) == 64) {
    hn::BlendedStore(v, first_lanes(d, count), d, to);
  } else {
    // Narrower targets' masked stores are slow, or read and write back their neighbours.
    Lane<V> lanes[kLanes<decltype(d)>];
    hn::StoreU(v, d, lanes);
    for (int64_t i = 0; i + 1 < kLanes<decltype(d)>; ++i) {
      const int64_t lane = std::min(i, count - 1);
      to[lane] = lanes[lane];
    }
  }
}

template <class V>
HWY_INLINE Lane<V> min_of_lanes(V v) {
  return hn::GetLane(hn::MinOfLanes(hn::DFromV<V>(), v));
}

template <class V>
HWY_INLINE Lane<V> max_of_lanes(V v) {
  return hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), v));
}

// Whole numbers, below 2^22 in float or 2^51 in double, as integers of the same width. The sum
// leaves the integer in the mantissa, which is quicker than a conversion that guards its range.
template <class V>
HWY_INLINE auto to_integers(V whole) {
  const hn::RebindToSigned<hn::DFromV<V>> di;
  const V bias = splat<V>(sizeof(Lane<V>) == 4 ? 0x1.8p23 : 0x1.8p52);
  return hn::BitCast(di, whole + bias) - hn::BitCast(di, bias);
}

// A vector whose i-th 16-byte block comes from address(i).
template <int kFirst = 0, class D, class Address>
HWY_INLINE hn::Vec<D> load_blocks(D d, Address address) {
  if constexpr (sizeof(hn::Vec<D>) == 16) {
    return hn::LoadU(d, address(kFirst));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks<kFirst + (sizeof(hn::Vec<D>) / 32)>(half, address),
                       load_blocks<kFirst>(half, address));
  }
}

// Transposes each square of 16-byte blocks that the vectors form: 4 of floats, or 2 of doubles.
template <class V, size_t kSide>
HWY_INLINE void transpose_blocks(V (&v)[kSide]) {
  const hn::DFromV<V> d;
  if constexpr (kSide == 2) {
    const V lower = hn::InterleaveLower(d, v[0], v[1]);
    v[1] = hn::InterleaveUpper(d, v[0], v[1]);
    v[0] = lower;
  } else {
    V even[2] = {v[0], v[2]};
    V odd[2] = {v[1], v[3]};
    transpose_blocks(even);
    transpose_blocks(odd);
    for (size_t i = 0; i < 2; ++i) {
      v[2 * i] = hn::InterleaveLower(d, even[i], odd[i]);
      v[(2 * i) + 1] = hn::InterleaveUpper(d, even[i], odd[i]);
    }
  }
}

// Of a vector of rows that lie `pitch` apart: the first 16 bytes of columns, one in each vector.
template <class D, size_t kSide>
HWY_INLINE void load_columns(D d, const hn::TFromD<D>* rows, int64_t pitch,
                             hn::Vec<D> (&columns)[kSide]) {
  constexpr int64_t kRowsPerBlock = kSide;
  BEVOPS_UNROLL
  for (int64_t i = 0; i < kRowsPerBlock; ++i) {
    columns[i] = load_blocks(
        d, [&](int64_t block) HWY_ATTR { return rows + ((i + (block * kRowsPerBlock)) * pitch); });
  }
  transpose_blocks(columns);
}

// Lane i of each 16-byte block of the result is the sum of that block of v[i].
template <class V, size_t kCount>
HWY_INLINE V sums_within_blocks(V (&v)[kCount]) {
  if constexpr (kCount == 2) {
    transpose_blocks(v);
    return v[0] + v[1];
  } else {
    V even[2] = {v[0], v[2]};
    V odd[2] = {v[1], v[3]};
    V pairs[2] = {sums_within_blocks(even), sums_within_blocks(odd)};
    return sums_within_blocks(pairs);
  }
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
