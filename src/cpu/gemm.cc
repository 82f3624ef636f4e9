#include "cpu/gemm.h"

#include "core/runtime/memory.h"
#include "core/views/dispatch.h"
#include "cpu/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/gemm.cc"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace bevops::HWY_NAMESPACE {
namespace {

// A block of sums stays in registers. Six rows of two vectors, with two for the right-hand side and
// one to broadcast, take 15 of 16 registers; four vectors take 29 of 32. Twelve sums also cover the
// latency of two FMA units, which is eight.
constexpr int kBlockRows = 6;
constexpr int kBlockVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

// Number (k, column) of the right-hand side is in panel column / kPanelColumns.
template <class Real>
struct RightSide {
  const Real* data;
  int64_t panel_stride;
  int64_t row_stride;
  Extent extent;
};

template <class Real, int kRows>
struct Block {
  const Real* left[kRows];
  Real* sums[kRows];
};

template <int kVectors, class Real, int kRows>
HWY_INLINE void add_block(const Block<Real, kRows>& block, int64_t left_step,
                          const RightSide<Real>& right, int64_t first_column) {
  const hn::ScalableTag<Real> d;
  constexpr int64_t kWidth = kLanes<decltype(d)>;
  const Real* columns[kVectors];
  hn::Vec<decltype(d)> totals[kRows][kVectors];
  BEVOPS_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const auto column = static_cast<uint64_t>(first_column + (v * kWidth));
    columns[v] = right.data + (static_cast<int64_t>(column / kPanelColumns) * right.panel_stride) +
                 (column % kPanelColumns);
    BEVOPS_UNROLL
    for (int row = 0; row < kRows; ++row) totals[row][v] = hn::Zero(d);
  }
  const int64_t depth = right.extent.rows;
  const int64_t right_step = right.row_stride;
  for (int64_t k = 0; k < depth; ++k) {
    hn::Vec<decltype(d)> factors[kVectors];
    BEVOPS_UNROLL
    for (int v = 0; v < kVectors; ++v) factors[v] = hn::Load(d, columns[v] + (k * right_step));
    BEVOPS_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const auto value = hn::Set(d, block.left[row][k * left_step]);
      BEVOPS_UNROLL
      for (int v = 0; v < kVectors; ++v)
        totals[row][v] = hn::MulAdd(value, factors[v], totals[row][v]);
    }
  }
  // One row after another, since two may share a target.
  BEVOPS_UNROLL
  for (int row = 0; row < kRows; ++row) {
    BEVOPS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      Real* const sum = block.sums[row] + first_column + (v * kWidth);
      hn::Store(hn::Load(d, sum) + totals[row][v], d, sum);
    }
  }
}

template <int kVectors, class Real, int kRows>
HWY_INLINE void add_columns(const Block<Real, kRows>& block, int64_t left_step,
                            const RightSide<Real>& right, int64_t column) {
  constexpr int64_t kWidth = kLanes<hn::ScalableTag<Real>>;
  for (; column + ((kVectors - 1) * kWidth) < right.extent.columns; column += kVectors * kWidth)
    add_block<kVectors>(block, left_step, right, column);
  if constexpr (kVectors > 1) add_columns<kVectors / 2>(block, left_step, right, column);
}

// Of the rows from `first` to `count`. locate(row, left, sums) says where one is.
template <int kRows, class Real, class Locate>
HWY_INLINE void add_rows(int64_t first, int64_t count, Locate locate, int64_t left_step,
                         const RightSide<Real> right) {
  for (; first + kRows <= count; first += kRows) {
    Block<Real, kRows> block;
    BEVOPS_UNROLL
    for (int row = 0; row < kRows; ++row) locate(first + row, block.left[row], block.sums[row]);
    add_columns<kBlockVectors>(block, left_step, right, 0);
  }
  if constexpr (kRows > 1) add_rows<std::max(kRows - 2, 1)>(first, count, locate, left_step, right);
}

template <class Real>
void add_gathered(std::span<const RowPair> pairs, ConstMatrix source, const std::byte* panels,
                  Extent weights, Matrix sums, int64_t first_target) {
  const auto* const rows = reinterpret_cast<const Real*>(source.data);
  const int64_t last = std::ssize(pairs) - 1;
  const auto locate = [=](int64_t i, const Real*& left, Real*& sum) HWY_ATTR {
    left = rows + (pairs[i].source * source.row_stride);
    sum = reinterpret_cast<Real*>(sums.data) + ((pairs[i].target - first_target) * sums.row_stride);
    prefetch(rows + (pairs[std::min(i + kBlockRows, last)].source * source.row_stride),
             weights.rows * int64_t{sizeof(Real)});
  };
  add_rows<kBlockRows, Real>(0, last + 1, locate, 1,
                             {reinterpret_cast<const Real*>(panels), weights.rows * kPanelColumns,
                              kPanelColumns, weights});
}

template <class Real>
void add_outer(ConstMatrix left, ConstMatrix right, int64_t count, Matrix sums, Extent extent) {
  const auto locate = [=](int64_t i, const Real*& column, Real*& sum) HWY_ATTR {
    column = reinterpret_cast<const Real*>(left.data) + i;
    sum = reinterpret_cast<Real*>(sums.data) + (i * sums.row_stride);
  };
  add_rows<kBlockRows, Real>(0, extent.rows, locate, left.row_stride,
                             {reinterpret_cast<const Real*>(right.data),
                              kPanelColumns,
                              right.row_stride,
                              {count, extent.columns}});
}

void gathered(std::span<const RowPair> pairs, ConstMatrix source, const std::byte* panels,
              Extent weights, Matrix sums, int64_t first_target) {
  with_real_type(sums.dtype, [&]<class Real>() {
    add_gathered<Real>(pairs, source, panels, weights, sums, first_target);
  });
}

void outer(ConstMatrix left, ConstMatrix right, int64_t count, Matrix sums, Extent extent) {
  with_real_type(sums.dtype,
                 [&]<class Real>() { add_outer<Real>(left, right, count, sums, extent); });
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(gathered);
HWY_EXPORT(outer);

void pack_panels(ConstMatrix weights, Extent extent, std::byte* panels, DType real) {
  const Matrix packed{panels, real, kPanelColumns, 1};
  for (int64_t first = 0; first < extent.columns && extent.rows > 0; first += kPanelColumns) {
    load_rows(weights.from(0, first), packed.advanced(first * extent.rows),
              {extent.rows, std::min(kPanelColumns, extent.columns - first)});
  }
}

void add_gathered_products(std::span<const RowPair> pairs, ConstMatrix source,
                           const std::byte* panels, Extent weights, Matrix sums,
                           int64_t first_target) {
  HWY_DYNAMIC_DISPATCH(gathered)(pairs, source, panels, weights, sums, first_target);
}

void add_outer_products(ConstMatrix left, ConstMatrix right, int64_t count, Matrix sums,
                        Extent extent) {
  HWY_DYNAMIC_DISPATCH(outer)(left, right, count, sums, extent);
}

}  // namespace bevops
#endif
