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

void gathered(std::span<const RowPair> pairs, ConstMatrix source, const std::byte* panels,
              Extent weights, Matrix sums, int64_t first_target) {
  with_real_type(sums.dtype, [&]<class Real>() {
    add_gathered<Real>(pairs, source, panels, weights, sums, first_target);
  });
}

void dense(ConstMatrix left, int64_t rows, const RightSide<std::byte>& right, Matrix sums) {
  with_real_type(sums.dtype, [&]<class Real>() HWY_ATTR {
    const auto locate = [=](int64_t i, const Real*& row, Real*& sum) HWY_ATTR {
      row = reinterpret_cast<const Real*>(left.data) + (i * left.row_stride);
      sum = reinterpret_cast<Real*>(sums.data) + (i * sums.row_stride);
    };
    add_rows<kBlockRows, Real>(0, rows, locate, left.column_stride,
                               {reinterpret_cast<const Real*>(right.data), right.panel_stride,
                                right.row_stride, right.extent});
  });
}

void by_panels(ConstMatrix left, int64_t rows, const std::byte* panels, Extent weights,
               Matrix sums) {
  // A block of panels stays in the level 2 cache while all the rows pass.
  constexpr int64_t kBlockBytes = 128 << 10;
  constexpr int64_t kWidestStep = kBlockVectors * kPanelColumns;
  const int64_t column_bytes = std::max<int64_t>(weights.rows, 1) * size_of(sums.dtype);
  const int64_t block = round_up(ceil_div(kBlockBytes, column_bytes), kWidestStep);
  for (int64_t first = 0; first < weights.columns && weights.rows > 0; first += block) {
    dense(left, rows,
          {panels + (first * column_bytes),
           weights.rows * kPanelColumns,
           kPanelColumns,
           {weights.rows, std::min(block, weights.columns - first)}},
          sums.from(0, first));
  }
}

void outer(ConstMatrix left, ConstMatrix right, int64_t count, Matrix sums, Extent extent) {
  dense(left.transposed(), extent.rows,
        {right.data, kPanelColumns, right.row_stride, {count, extent.columns}}, sums);
}

}  // namespace
}  // namespace bevops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bevops {

HWY_EXPORT(gathered);
HWY_EXPORT(by_panels);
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

void add_products(ConstMatrix left, int64_t rows, const std::byte* panels, Extent weights,
                  Matrix sums) {
  HWY_DYNAMIC_DISPATCH(by_panels)(left, rows, panels, weights, sums);
}

void add_outer_products(ConstMatrix left, ConstMatrix right, int64_t count, Matrix sums,
                        Extent extent) {
  HWY_DYNAMIC_DISPATCH(outer)(left, right, count, sums, extent);
}

}  // namespace bevops
#endif
