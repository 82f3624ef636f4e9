// Turns rows of a few numbers, such as boxes or points, into an array for each column, and back.
#if defined(BEVOPS_OPS_BOXES_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BEVOPS_OPS_BOXES_COLUMNS_INL_H
#undef BEVOPS_OPS_BOXES_COLUMNS_INL_H
#else
#define BEVOPS_OPS_BOXES_COLUMNS_INL_H
#endif

#include <algorithm>

#include "cpu/matrix.h"
#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {

// Calls square(row, column) for squares of a vector of rows by a 16-byte block of columns. The last
// of each overlap the ones before.
template <class D, class Square>
HWY_INLINE void cover_with_squares(D /*d*/, Extent extent, Square square) {
  constexpr int64_t kSide = 16 / sizeof(hn::TFromD<D>);
  for (int64_t column = 0; column < extent.columns; column += kSide) {
    const int64_t first_column = std::max<int64_t>(std::min(column, extent.columns - kSide), 0);
    for (int64_t row = 0; row < extent.rows; row += kLanes<D>) {
      square(std::min(row, extent.rows - kLanes<D>), first_column);
    }
  }
}

// `to` has room for at least 4 columns, `pitch` apart.
template <class Real>
HWY_NOINLINE void split_columns(ConstMatrix from, Extent extent, Real* to, int64_t pitch) {
  const hn::ScalableTag<Real> d;
  constexpr int64_t kSide = 16 / sizeof(Real);
  // A block is wider than three floats, so the last such row must be read by other means.
  int64_t rows = extent.columns < kSide ? extent.rows - 1 : extent.rows;
  if (from.dtype != dtype_of<Real>() || from.column_stride != 1 || from.row_stride < 3 ||
      rows < kLanes<decltype(d)>) {
    rows = 0;
  }
  const auto* const numbers = reinterpret_cast<const Real*>(from.data);
  const int64_t stride = from.row_stride;
  cover_with_squares(d, {rows, extent.columns}, [&](int64_t row, int64_t column) HWY_ATTR {
    hn::Vec<decltype(d)> v[kSide];
    load_columns(d, numbers + (row * stride) + column, stride, v);
    BEVOPS_UNROLL
    for (int64_t i = 0; i < kSide; ++i) hn::StoreU(v[i], d, to + ((column + i) * pitch) + row);
  });
  if (rows == extent.rows) return;
  bevops::copy_matrix(from.from(rows), matrix_of(to + rows, 1, pitch),
                      {extent.rows - rows, extent.columns});
}

// `to` is row-major, with at least 4 columns.
template <class Real>
HWY_NOINLINE void join_columns(const Real* from, int64_t pitch, Matrix to, Extent extent) {
  // One block wide, since blocks are stored one at a time anyway.
  constexpr int64_t kSide = 16 / sizeof(Real);
  const hn::FixedTag<Real, kSide> d;
  if (to.dtype != dtype_of<Real>() || extent.rows < kSide) {
    return bevops::copy_matrix(matrix_of(from, 1, pitch), to, extent);
  }
  auto* const numbers = reinterpret_cast<Real*>(to.data);
  const int64_t stride = to.row_stride;
  cover_with_squares(d, extent, [&](int64_t row, int64_t column) HWY_ATTR {
    hn::Vec<decltype(d)> v[kSide];
    BEVOPS_UNROLL
    for (int64_t i = 0; i < kSide; ++i) v[i] = hn::LoadU(d, from + ((column + i) * pitch) + row);
    transpose_blocks(v);
    BEVOPS_UNROLL
    for (int64_t i = 0; i < kSide; ++i)
      hn::StoreU(v[i], d, numbers + ((row + i) * stride) + column);
  });
}

}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
