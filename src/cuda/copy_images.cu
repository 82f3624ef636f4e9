#include <cstdlib>

#include "core/dispatch.h"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"
#include "cuda/primitives.h"

namespace bevops::gpu {
namespace {

constexpr int kTileShift = 10;

// A block reads a tile along the source's fast axis, and writes it along the target's.
template <class Real>
struct CopyTiles {
  ConstImages from;
  Images to;
  Extent extent;
  int64_t padded_columns;
  int column_shift;
  Extent tiles;

  // An odd pitch spreads a column over all banks.
  BEVOPS_HOST_DEVICE int pitch() const { return (1 << column_shift) | 1; }
  BEVOPS_HOST_DEVICE int row_shift() const { return kTileShift - column_shift; }

  template <class Visit>
  __device__ void for_each_element(const ConstMatrix& matrix, Visit visit) const {
    const bool down_columns = std::abs(matrix.row_stride) < std::abs(matrix.column_stride);
    const int shift = down_columns ? row_shift() : column_shift;
    BEVOPS_UNROLL
    for (int first = 0; first < 1 << kTileShift; first += kBlockSize) {
      const int fast = (first + thread_in_block()) & ((1 << shift) - 1);
      const int slow = (first + thread_in_block()) >> shift;
      visit(down_columns ? fast : slow, down_columns ? slow : fast);
    }
  }

  __device__ void operator()(int64_t block) const {
    const int64_t column = (block % tiles.columns) << column_shift;
    const int64_t row = (block / tiles.columns % tiles.rows) << row_shift();
    const int64_t image = block / tiles.columns / tiles.rows;
    const ConstMatrix source = from[image];
    const Matrix target = to[image];
    Real* const tile = shared_memory<Real>();
    for_each_element(source, [&](int i, int j) {
      const bool given = row + i < extent.rows && column + j < extent.columns;
      tile[(i * pitch()) + j] = given ? load<Real>(source, row + i, column + j) : 0;
    });
    __syncthreads();
    for_each_element(target, [&](int i, int j) {
      if (row + i < extent.rows && column + j < padded_columns) {
        store(target, row + i, column + j, tile[(i * pitch()) + j]);
      }
    });
  }
};

}  // namespace

void copy_images(const Job& job, const ConstImages& from, const Images& to, int64_t images,
                 Extent extent, int64_t padded_columns) {
  const int64_t columns = std::max(extent.columns, padded_columns);
  const int shift = shift_for(columns, kWarpSize);
  const Extent tiles{ceil_div(extent.rows, 1 << (kTileShift - shift)),
                     ceil_div(columns, 1 << shift)};
  with_real_type(real_type_for(from.first.dtype, to.first.dtype), [&]<class Real>() {
    const CopyTiles<Real> kernel{from, to, extent, columns, shift, tiles};
    launch(job, kernel, images * tiles.rows * tiles.columns,
           (kernel.pitch() << kernel.row_shift()) * sizeof(Real));
  });
}

}  // namespace bevops::gpu
