// One block's tile of a matrix product. Its operands come through shared memory a slice at a time,
// from wherever the caller gathers them.
#pragma once

#include "cuda/launch.cuh"

namespace bevops::gpu {

// 256 threads hold 4 x 4 sums each, so two reads of shared memory feed 16 products.
inline constexpr int kProductSide = 64;
inline constexpr int kProductDepth = 16;
inline constexpr int kSumsPerSide = 4;

inline int64_t tiles_in(int64_t size) { return ceil_div(size, kProductSide); }

template <class Real>
struct ProductSlices {
  // The spare columns put a column's numbers in different banks.
  struct alignas(16) Slice {
    Real at[kProductDepth][kProductSide + kSumsPerSide];
  };

  // With value(k, i). Neighbouring threads take neighbouring k if `along_depth`, and else i, so
  // that their reads coalesce.
  template <class Value>
  BEVOPS_LANEWISE static void fill(Slice& slice, bool along_depth, Value value) {
    for (int n = thread_in_block(); n < kProductDepth * kProductSide; n += kBlockSize) {
      const int k = along_depth ? n % kProductDepth : n / kProductSide;
      const int i = along_depth ? n / kProductDepth : n % kProductSide;
      slice.at[k][i] = value(k, i);
    }
  }

  Slice left, right;
};

template <class Real>
struct ProductSums {
  BEVOPS_LANEWISE static int first_row() {
    return thread_in_block() / kThreadsPerSide * kSumsPerSide;
  }
  BEVOPS_LANEWISE static int first_column() {
    return thread_in_block() % kThreadsPerSide * kSumsPerSide;
  }

  // Calls visit(row, column, sum), within the thread's own square.
  template <class Visit>
  BEVOPS_LANEWISE void for_each(Visit visit) {
    BEVOPS_UNROLL
    for (int row = 0; row < kSumsPerSide; ++row) {
      BEVOPS_UNROLL
      for (int column = 0; column < kSumsPerSide; ++column) visit(row, column, at[row][column]);
    }
  }

  // The whole block calls this once it has filled the slices, and may then fill them again.
  BEVOPS_LANEWISE void add(const ProductSlices<Real>& slices) {
    __syncthreads();
    BEVOPS_UNROLL
    for (int k = 0; k < kProductDepth; ++k) {
      const Real* const left = slices.left.at[k] + first_row();
      const Real* const right = slices.right.at[k] + first_column();
      for_each(
          [&](int row, int column, Real& sum) { sum = MulAdd(left[row], right[column], sum); });
    }
    __syncthreads();
  }

  BEVOPS_LANEWISE void add(const ProductSums& other) {
    for_each([&](int row, int column, Real& sum) { sum += other.at[row][column]; });
  }

  static constexpr int kThreadsPerSide = kProductSide / kSumsPerSide;

  Real at[kSumsPerSide][kSumsPerSide] = {};
};

}  // namespace bevops::gpu
