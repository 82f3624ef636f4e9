// The kernels of sparse_conv. Each sum has one owner, so there are no atomics.
#pragma once

#include "cuda/elements.cuh"
#include "cuda/gemm.cuh"
#include "cuda/warp.cuh"
#include "ops/voxels/common/partners.cuh"

namespace bevops::gpu {

// A block owns a tile of targets by output channels, and skips the taps that none of them has.
template <class Real>
struct MultiplyPartners {
  Partners partners;
  ConstMatrix source;
  ConstImages weights;
  ConstMatrix bias;
  Matrix output;
  int64_t targets;
  Extent extent;  // of one tap's weights
  Divisor column_tiles;

  struct Shared {
    ProductSlices<Real> slices;
    int32_t rows[kProductSide];
    bool has_more[kProductSide];
  };

  struct Round {
    bool has_any;
    bool has_more;
  };

  // Lists each target's partner number `i`. The answer is the same in every thread.
  BEVOPS_LANEWISE Round list(Shared& shared, int64_t first, int64_t tap, int64_t i) const {
    __syncthreads();
    if (const int thread = thread_in_block(); thread < kProductSide) {
      const int64_t count = first + thread < targets ? partners.count(first + thread, tap) : 0;
      shared.rows[thread] =
          i < count ? static_cast<int32_t>(partners.partner(first + thread, tap, i)) : -1;
      shared.has_more[thread] = i + 1 < count;
    }
    __syncthreads();
    const int lane = thread_in_block() % kWarpSize;
    return {
        __ballot_sync(kWholeWarp, shared.rows[lane] >= 0 || shared.rows[lane + kWarpSize] >= 0) !=
            0,
        __ballot_sync(kWholeWarp, shared.has_more[lane] || shared.has_more[lane + kWarpSize]) != 0};
  }

  BEVOPS_LANEWISE void add_tap(Shared& shared, int64_t tap, int64_t first_column,
                               ProductSums<Real>& totals) const {
    const ConstMatrix weight = weights[tap];
    ProductSums<Real> sums;
    for (int64_t depth = 0; depth < extent.rows; depth += kProductDepth) {
      shared.slices.fill(shared.slices.left, true, [&](int k, int i) {
        const int32_t row = shared.rows[i];
        return row >= 0 && depth + k < extent.rows ? load<Real>(source, row, depth + k) : 0;
      });
      shared.slices.fill(shared.slices.right, weight.row_stride == 1, [&](int k, int i) {
        const bool inside = depth + k < extent.rows && first_column + i < extent.columns;
        return inside ? load<Real>(weight, depth + k, first_column + i) : 0;
      });
      sums.add(shared.slices);
    }
    // An absent row adds nothing, even under an infinite weight.
    totals.for_each([&](int row, int column, Real& total) {
      if (shared.rows[totals.first_row() + row] >= 0) total += sums.at[row][column];
    });
  }

  __device__ void operator()(int64_t block) const {
    Shared& shared = *shared_memory<Shared>();
    const Divisor::Result tile = column_tiles.divide(block);
    const int64_t first_row = tile.quotient * kProductSide;
    const int64_t first_column = tile.remainder * kProductSide;
    ProductSums<Real> totals;
    for (int64_t tap = 0; tap < partners.taps; ++tap) {
      Round round{false, true};
      for (int64_t i = 0; round.has_more; ++i) {
        round = list(shared, first_row, tap, i);
        if (round.has_any) add_tap(shared, tap, first_column, totals);
      }
    }
    totals.for_each([&](int i, int j, Real total) {
      const int64_t row = first_row + totals.first_row() + i;
      const int64_t column = first_column + totals.first_column() + j;
      if (row >= targets || column >= extent.columns) return;
      store(output, row, column,
            bias.data != nullptr ? total + load<Real>(bias, 0, column) : total);
    });
  }
};

// A block owns a tile of one tap's weights, for one part of the table's rows. It packs the entries
// that name a row, so that no slice is spent on the others.
template <class Real>
struct MultiplyPairs {
  Partners along;
  bool inverse;
  ConstMatrix grad;
  ConstMatrix features;
  Extent extent;  // output channels by input channels
  int64_t rows_per_part;
  int64_t rows;
  Divisor column_tiles, row_tiles, taps;
  Real* sums;  // [parts,Cout,taps,C]

  struct Shared {
    ProductSlices<Real> slices;
    int32_t grad_rows[kBlockSize];
    int32_t feature_rows[kBlockSize];
    int counts[kWarpsPerBlock];
  };

  // Of an entry for each thread, those that name a row. Returns how many do.
  BEVOPS_LANEWISE int pack(Shared& shared, int64_t row, int64_t named) const {
    const auto [place, count] = rank_in_block(named >= 0, shared.counts);
    if (named >= 0) {
      shared.grad_rows[place] = static_cast<int32_t>(inverse ? named : row);
      shared.feature_rows[place] = static_cast<int32_t>(inverse ? row : named);
    }
    __syncthreads();
    return count;
  }

  BEVOPS_LANEWISE void add_packed(Shared& shared, int count, Extent first,
                                  ProductSums<Real>& totals) const {
    ProductSums<Real> packed;
    for (int done = 0; done < count; done += kProductDepth) {
      shared.slices.fill(shared.slices.left, false, [&](int k, int i) {
        const bool inside = done + k < count && first.rows + i < extent.rows;
        return inside ? load<Real>(grad, shared.grad_rows[done + k], first.rows + i) : 0;
      });
      shared.slices.fill(shared.slices.right, false, [&](int k, int i) {
        const bool inside = done + k < count && first.columns + i < extent.columns;
        return inside ? load<Real>(features, shared.feature_rows[done + k], first.columns + i) : 0;
      });
      packed.add(shared.slices);
    }
    totals.add(packed);
  }

  __device__ void operator()(int64_t block) const {
    Shared& shared = *shared_memory<Shared>();
    const Divisor::Result by_column = column_tiles.divide(block);
    const Divisor::Result by_row = row_tiles.divide(by_column.quotient);
    const Divisor::Result by_tap = taps.divide(by_row.quotient);
    const int64_t part = by_tap.quotient;
    const int64_t tap = by_tap.remainder;
    const Extent first{by_row.remainder * kProductSide, by_column.remainder * kProductSide};
    const int64_t end = std::min((part + 1) * rows_per_part, rows);
    ProductSums<Real> totals;
    for (int64_t start = part * rows_per_part; start < end; start += kBlockSize) {
      const int64_t row = start + thread_in_block();
      for (int64_t i = 0; i < along.repeats; ++i)
        add_packed(shared, pack(shared, row, row < end ? along.partner(row, tap, i) : -1), first,
                   totals);
    }
    totals.for_each([&](int i, int j, Real total) {
      const int64_t row = first.rows + totals.first_row() + i;
      const int64_t column = first.columns + totals.first_column() + j;
      if (row < extent.rows && column < extent.columns)
        sums[(((((part * extent.rows) + row) * taps.size()) + tap) * extent.columns) + column] =
            total;
    });
  }
};

}  // namespace bevops::gpu
