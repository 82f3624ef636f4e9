// sparse_pool: the maximum, sum or mean of the rows that a table from sparse_neighbors names.
//
//   features [N,C], neighbors [M,K]  ->  [M,C]
//
// - Entries of -1 are left out, and a row that has no other gives 0.
// - The maximum is NaN if any value is. Its gradient goes to the first tied tap.
#pragma once

#include "bevops/call.h"
#include "bevops/reduction.h"

namespace bevops {

struct SparsePoolOptions {
  Reduction reduce = Reduction::kMax;
  bool features_grad = true;  // for the backward pass
};

Call sparse_pool_call(const ArrayView& features, const ArrayView& neighbors,
                      const SparsePoolOptions& options = {});
Call sparse_pool_backward_call(const ArrayView& grad, const ArrayView& features,
                               const ArrayView& neighbors, const SparsePoolOptions& options = {});

inline Array sparse_pool(const ArrayView& features, const ArrayView& neighbors,
                         const SparsePoolOptions& options = {}, const Context& context = {}) {
  return sparse_pool_call(features, neighbors, options).run(context)[0];
}

inline Array sparse_pool_backward(const ArrayView& grad, const ArrayView& features,
                                  const ArrayView& neighbors, const SparsePoolOptions& options = {},
                                  const Context& context = {}) {
  return sparse_pool_backward_call(grad, features, neighbors, options).run(context)[0];
}

}  // namespace bevops
