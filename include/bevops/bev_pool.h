// bev_pool: sums depth-weighted camera features into a bird's-eye grid (BEVDet, BEVFusion).
//
//   cell ranks_bev[i] += depth.flat[ranks_depth[i]] * row ranks_feat[i] of features   ->
//   [B,C,Z,Y,X]
//
// - Cells are numbered through (B,Z,Y,X), and rows through (B,N,H,W).
// - Entries come in any order, and those of a cell are added in that order.
// - The index preparation is a stable sort by ranks_bev. Do it once, and set `sorted`, to reuse it.
#pragma once

#include <optional>

#include "bevops/call.h"

namespace bevops {

struct BevPoolInputs {
  std::optional<ArrayView> depth;        // [B,N,D,H,W]; without it, every weight is 1
  ArrayView features;                    // [B,N,H,W,C]
  std::optional<ArrayView> ranks_depth;  // [E]; needed only with depth
  ArrayView ranks_feat;                  // [E]
  ArrayView ranks_bev;                   // [E]
};

struct BevPoolOptions {
  int64_t grid_z = 0;
  int64_t grid_y = 0;
  int64_t grid_x = 0;
  // A promise, which is checked, that ranks_bev never falls. The CPU finds that out for itself.
  bool sorted = false;

  // The backward pass alone. A gradient that is not wanted comes back with shape [0].
  bool features_grad = true;
  bool depth_grad = true;
  bool deterministic = false;  // on CUDA; the CPU always is
};

Call bev_pool_call(const BevPoolInputs& inputs, const BevPoolOptions& options);

inline Array bev_pool(const BevPoolInputs& inputs, const BevPoolOptions& options,
                      const Context& context = {}) {
  return bev_pool_call(inputs, options).run(context)[0];
}

struct BevPoolGradients {
  Array depth;  // float32, or float64 if any input is
  Array features;
};

Call bev_pool_backward_call(const ArrayView& grad, const BevPoolInputs& inputs,
                            BevPoolOptions options);

inline BevPoolGradients bev_pool_backward(const ArrayView& grad, const BevPoolInputs& inputs,
                                          const BevPoolOptions& options,
                                          const Context& context = {}) {
  const auto outputs = bev_pool_backward_call(grad, inputs, options).run(context);
  return {outputs[0], outputs[1]};
}

}  // namespace bevops
