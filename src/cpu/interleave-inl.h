// Transposes between the caller's planes, one for each channel, and scratch rows of channels.
// The extent has at least a vector of rows, and their pitch is whole 16-byte blocks.
#if defined(BEVOPS_CPU_INTERLEAVE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_CPU_INTERLEAVE_INL_H
#undef BEVOPS_CPU_INTERLEAVE_INL_H
#else
#define BEVOPS_CPU_INTERLEAVE_INL_H
#endif

#include <algorithm>

#include "core/views/matrix.h"
#include "cpu/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// Rows that are walked several times are taken this many at a time, so that they stay in L1.
inline constexpr int64_t kRowsPerPass = 128;

// The 16-byte blocks of a vector go `stride` apart.
template <class D>
HWY_INLINE void store_blocks(hn::Vec<D> v, D d, hn::TFromD<D>* to, int64_t stride) {
  if constexpr (sizeof(hn::Vec<D>) == 16) {
    hn::StoreU(v, d, to);
  } else {
    const hn::Half<D> half;
    constexpr int64_t kBlocks = sizeof(hn::Vec<D>) / 32;
    store_blocks(hn::LowerHalf(half, v), half, to, stride);
    store_blocks(hn::UpperHalf(half, v), half, to + (kBlocks * stride), stride);
  }
}

// Calls square(row, column) for squares of a vector of rows by a block of columns. They cover the
// extent; the last rows overlap the ones before.
template <class D, class Square>
HWY_INLINE void for_each_square(D /*d*/, Extent extent, Square square) {
  constexpr int64_t kSide = 16 / sizeof(hn::TFromD<D>);
  for (int64_t first = 0; first < extent.rows; first += kRowsPerPass) {
    const int64_t last = std::min(extent.rows, first + kRowsPerPass);
    for (int64_t column = 0; column < extent.columns; column += kSide) {
      for (int64_t row = first; row < last; row += kLanes<D>) {
        square(std::min(row, extent.rows - kLanes<D>), column);
      }
    }
  }
}

template <class Real, class T>
void interleave(const T* planes, int64_t plane_stride, Real* rows, int64_t pitch, Extent extent) {
  const hn::ScalableTag<Real> d;
  constexpr int64_t kSide = 16 / sizeof(Real);
  for_each_square(d, {extent.rows, pitch}, [&](int64_t row, int64_t column) HWY_ATTR {
    hn::Vec<decltype(d)> v[kSide];
    for (int64_t i = 0; i < kSide; ++i) {
      v[i] = column + i < extent.columns ? load_as(d, planes + ((column + i) * plane_stride) + row)
                                         : hn::Zero(d);
    }
    transpose_blocks(v);
    for (int64_t i = 0; i < kSide; ++i) {
      store_blocks(v[i], d, rows + ((row + i) * pitch) + column, kSide * pitch);
    }
  });
}

template <class Real, class T>
void deinterleave(const Real* rows, int64_t pitch, T* planes, int64_t plane_stride, Extent extent) {
  const hn::ScalableTag<Real> d;
  constexpr int64_t kSide = 16 / sizeof(Real);
  for_each_square(d, extent, [&](int64_t row, int64_t column) HWY_ATTR {
    hn::Vec<decltype(d)> v[kSide];
    load_columns(d, rows + (row * pitch) + column, pitch, v);
    for (int64_t i = 0; i < kSide; ++i) {
      if (column + i < extent.columns)
        store_as(v[i], d, planes + ((column + i) * plane_stride) + row);
    }
  });
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
