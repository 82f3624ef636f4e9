#include <cstdlib>

#include "core/views/dispatch.h"
#include "cuda/copy.h"
#include "cuda/elements.cuh"
#include "cuda/image_finder.cuh"
#include "cuda/warp.cuh"

namespace bevops::gpu {
namespace {

constexpr int kMostPerThread = 16;
constexpr int kWidestTile = 64;

// A block reads a tile along the source's fast axis, and writes it along the target's.
template <class Real>
struct CopyTiles {
  static constexpr int kResidentBlocks = sizeof(Real) == 4 ? 4 : 2;

  ConstImageFinder from;
  ImageFinder to;
  Extent extent;
  int64_t padded_columns;
  int row_shift, column_shift;
  Divisor row_tiles, column_tiles;

  // An odd pitch spreads a column over all banks.
  BEVOPS_HOST_DEVICE int pitch() const { return (1 << column_shift) | 1; }

  // A thread's elements of a tile, which follow each other along the matrix's slow axis.
  struct Walk {
    int count;
    int64_t in_matrix, matrix_step;
    int in_tile, tile_step;
  };

  BEVOPS_LANEWISE Walk walk(const ConstMatrix& matrix, int64_t rows, int64_t columns) const {
    const bool down_columns = std::abs(matrix.row_stride) < std::abs(matrix.column_stride);
    const int shift = down_columns ? row_shift : column_shift;
    const int fast = thread_in_block() & ((1 << shift) - 1);
    const int slow = thread_in_block() >> shift;
    const int step = kBlockSize >> shift;
    const int row = down_columns ? fast : slow;
    const int column = down_columns ? slow : fast;
    const auto height = static_cast<int>(std::min(rows, int64_t{1} << row_shift));
    const auto width = static_cast<int>(std::min(columns, int64_t{1} << column_shift));
    const int left = down_columns ? width - column : height - row;
    return {row < height && column < width ? 1 + (((left - 1) << shift) / kBlockSize) : 0,
            offset_of(matrix, row, column),
            step * (down_columns ? matrix.column_stride : matrix.row_stride),
            (row * pitch()) + column, down_columns ? step : step * pitch()};
  }

  __device__ void operator()(int64_t block) const {
    const auto [rest, column_tile] = column_tiles.divide(block);
    const auto [image, row_tile] = row_tiles.divide(rest);
    const int64_t column = column_tile << column_shift;
    const int64_t row = row_tile << row_shift;
    Real* const tile = shared_memory<Real>();

    const ConstMatrix source = from[image].from(row, column);
    const Walk reads = walk(source, extent.rows - row, extent.columns - column);
    const int filled = walk(source, extent.rows - row, padded_columns - column).count;
    with_float_data(source, [&]<class T>(const T* data) {
      Held<T> values[kMostPerThread] = {};
      BEVOPS_UNROLL
      for (int i = 0; i < kMostPerThread; ++i) {
        if (i < reads.count)
          values[i] = hold(*row_from(data + reads.in_matrix, i, reads.matrix_step));
      }
      BEVOPS_UNROLL
      for (int i = 0; i < kMostPerThread; ++i) {
        if (i < filled) assign(tile[reads.in_tile + (i * reads.tile_step)], released<T>(values[i]));
      }
    });
    __syncthreads();

    const Matrix target = to[image].from(row, column);
    const Walk writes = walk(target, extent.rows - row, padded_columns - column);
    with_float_data(target, [&](auto* data) {
      for (int i = 0; i < writes.count; ++i) {
        assign(*row_from(data + writes.in_matrix, i, writes.matrix_step),
               tile[writes.in_tile + (i * writes.tile_step)]);
      }
    });
  }
};

}  // namespace

void copy_images(const Job& job, const ConstImages& from, const Images& to, int64_t images,
                 Extent extent, int64_t padded_columns) {
  const int64_t columns = std::max(extent.columns, padded_columns);
  const int column_shift = shift_for(columns, kWidestTile);
  const int row_shift = shift_for((kMostPerThread * kBlockSize) >> column_shift, kBlockSize);
  const Extent tiles{ceil_div(extent.rows, 1 << row_shift), ceil_div(columns, 1 << column_shift)};
  with_real_type(real_type_for(from.first.dtype, to.first.dtype), [&]<class Real>() {
    const CopyTiles<Real> kernel{from,      to,           extent,     columns,
                                 row_shift, column_shift, tiles.rows, tiles.columns};
    launch(job, kernel, images * tiles.rows * tiles.columns,
           (kernel.pitch() << row_shift) * sizeof(Real));
  });
}

void copy_to_host(const Job& job, const void* from, void* to, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_of(job)), "read a size");
  check(cudaStreamSynchronize(stream_of(job)), "finish counting");
}

}  // namespace bevops::gpu
