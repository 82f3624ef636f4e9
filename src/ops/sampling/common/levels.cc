#include "ops/sampling/common/levels.h"

namespace bevops {

Levels::Field::Field(const ArrayView& array, int axis, int64_t first)
    : levels(array), camera_stride(array.strides[0]) {
  levels.stride = array.strides[axis];
  levels.first = first;
}

Levels::Levels(const ArrayView& spatial_shapes, const ArrayView& level_start_index)
    : heights_(spatial_shapes, level_start_index.rank() - 1, 0),
      widths_(spatial_shapes, level_start_index.rank() - 1,
              spatial_shapes.strides[level_start_index.rank()]),
      starts_(level_start_index, level_start_index.rank() - 1, 0),
      cameras_(level_start_index.rank() == 2 ? level_start_index.shape[0] : 1),
      per_camera_(level_start_index.shape[level_start_index.rank() - 1]) {}

}  // namespace bevops
