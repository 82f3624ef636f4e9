// sparse_neighbors: the table that says which input row each tap of a sparse layer reads.
//
//   coords [N,1+D], scene first  ->  coords [M,1+D], neighbors [M,K] with -1 for none
//
// - D is from 1 to 4. Taps are numbered row-major over the kernel.
// - kSubmanifold keeps the input's rows, with tap k / 2 at the centre; stride and padding are not
//   used. The other kinds give rows in lexicographic order.
// - Of duplicate coordinates, a submanifold row reads itself at the centre, and the lowest
//   elsewhere. The other kinds read them all: the table then has K columns for each repeat.
// - A coordinate outside `shape` is an error. A row's numbers must fit 62 bits together.
#pragma once

#include <cstdint>

#include "bevops/call.h"

namespace bevops {

enum class SparseKind : uint8_t { kSubmanifold, kRegular, kTransposed };

// `shape` and `kernel_size` have D numbers. In the other lists, one number may stand for all.
struct SparseNeighborsOptions {
  Dims shape;
  Dims kernel_size;
  SparseKind kind = SparseKind::kSubmanifold;
  Dims stride{1};
  Dims padding{0};
  Dims dilation{1};
  Dims output_padding{0};
  int64_t max_rows = 0;  // for sparse_neighbors_padded, unless the layer is submanifold
};

struct SparseNeighbors {
  Array coords;
  Dims shape;
  Array neighbors;
};

Call sparse_neighbors_call(const ArrayView& coords, const SparseNeighborsOptions& options);

SparseNeighbors sparse_neighbors(const ArrayView& coords, const SparseNeighborsOptions& options,
                                 const Context& context = {});

// The same in arrays of fixed size, so that CUDA need not synchronise.
//
// - A row whose scene is -1 is spare, and is nobody's neighbour. Spare results are all -1.
// - kSubmanifold keeps the input's N rows. The other kinds have max_rows, keep the first sites that
//   fit, and refuse duplicate coordinates.
struct PaddedSparseNeighbors : SparseNeighbors {
  Array count;  // int64 []: the rows that are not spare
};

Call sparse_neighbors_padded_call(const ArrayView& coords, const SparseNeighborsOptions& options);

PaddedSparseNeighbors sparse_neighbors_padded(const ArrayView& coords,
                                              const SparseNeighborsOptions& options,
                                              const Context& context = {});

}  // namespace bevops
