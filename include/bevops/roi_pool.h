// The points of each 3-D box, gathered as PointRCNN does, or pooled into cells as Part-A2 does.
//
//   points [P,3+], features [P,C], boxes [T,7]; or all three with a leading batch
//   roi_point_pool  ->  pooled [T,count,3+C], indices [T,count]
//   roi_voxel_pool  ->  [T,X,Y,Z,C]
//
// - A box holds the points that points_in_boxes says it does.
// - roi_point_pool takes a box's first points by index, with their own coordinates, and repeats
//   them in turn if there are too few. An empty box gives zeros, and indices of -1.
// - roi_voxel_pool cuts a box into cells along its own axes. An empty cell gives 0. The gradient of
//   a maximum goes to the lowest tied point.
#pragma once

#include <optional>

#include "bevops/box_format.h"
#include "bevops/call.h"
#include "bevops/reduction.h"

namespace bevops {

struct RoiPoolInputs {
  ArrayView points;
  ArrayView features;
  ArrayView boxes;
};

struct RoiPointPoolOptions {
  std::optional<int64_t> count;  // it must be given
  Box3dFormat format = Box3dFormat::kXyzwhdr;
  BoxOrigin origin = BoxOrigin::kCenter;
  bool clockwise = true;
  bool degrees = false;
};

struct PooledPoints {
  Array pooled;   // float32, or float64 if any input is
  Array indices;  // int64, within each scene
};

Call roi_point_pool_call(const RoiPoolInputs& inputs, const RoiPointPoolOptions& options);

inline PooledPoints roi_point_pool(const RoiPoolInputs& inputs, const RoiPointPoolOptions& options,
                                   const Context& context = {}) {
  const auto outputs = roi_point_pool_call(inputs, options).run(context);
  return {outputs[0], outputs[1]};
}

struct RoiVoxelPoolOptions {
  Dims shape;                          // X, Y and Z; it must be given
  Reduction reduce = Reduction::kMax;  // or kSum or kMean
  std::optional<int64_t> max_points;   // a cell keeps its first this many
  Box3dFormat format = Box3dFormat::kXyzwhdr;
  BoxOrigin origin = BoxOrigin::kCenter;
  bool clockwise = true;
  bool degrees = false;
  bool features_grad = true;  // for the backward pass
};

Call roi_voxel_pool_call(const RoiPoolInputs& inputs, const RoiVoxelPoolOptions& options);
Call roi_voxel_pool_backward_call(const ArrayView& grad, const RoiPoolInputs& inputs,
                                  const RoiVoxelPoolOptions& options);

inline Array roi_voxel_pool(const RoiPoolInputs& inputs, const RoiVoxelPoolOptions& options,
                            const Context& context = {}) {
  return roi_voxel_pool_call(inputs, options).run(context)[0];
}

}  // namespace bevops
