// voxel_reduce: combines the features of the points that share their coordinates.
//
//   features [N,C], coords [N,3 or 4]  ->  one row for each voxel, in lexicographic order
//
// - Rows with a negative coordinate are dropped.
// - A voxel's points are taken in index order, in float32 (float64 for float64), on every back end.
// - The maximum is NaN if any value is. Its gradient goes to the lowest tied index.
#pragma once

#include <cstdint>

#include "bevops/call.h"
#include "bevops/reduction.h"

namespace bevops {

struct VoxelReduceOptions {
  Reduction reduce = Reduction::kMax;
};

struct ReducedVoxels {
  Array features;  // [V,C]
  Array coords;    // [V,3 or 4], of the type that came in
  Array inverse;   // int64 [N]: each point's voxel, or -1
};

Call voxel_reduce_call(const ArrayView& features, const ArrayView& coords,
                       const VoxelReduceOptions& options = {});

inline ReducedVoxels voxel_reduce(const ArrayView& features, const ArrayView& coords,
                                  const VoxelReduceOptions& options = {},
                                  const Context& context = {}) {
  const auto outputs = voxel_reduce_call(features, coords, options).run(context);
  return {outputs[0], outputs[1], outputs[2]};
}

// The gradient of `features`, from grad [V,C] and the forward call's `inverse`.
Call voxel_reduce_backward_call(const ArrayView& grad, const ArrayView& features,
                                const ArrayView& inverse, const VoxelReduceOptions& options = {});

inline Array voxel_reduce_backward(const ArrayView& grad, const ArrayView& features,
                                   const ArrayView& inverse, const VoxelReduceOptions& options = {},
                                   const Context& context = {}) {
  return voxel_reduce_backward_call(grad, features, inverse, options).run(context)[0];
}

}  // namespace bevops
