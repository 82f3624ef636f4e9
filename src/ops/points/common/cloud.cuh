// Points and their scenes on CUDA.
#pragma once

#include "core/runtime/scenes.h"
#include "cuda/copy.h"
#include "cuda/launch.cuh"
#include "cuda/warp.cuh"

namespace bevops::gpu {

#include "ops/points/common/distance.inc"

// One array for each axis.
template <class Real>
struct Columns {
  const Real* data;
  int64_t size;
  int64_t dimensions;

  __device__ Real at(int64_t point, int64_t axis) const { return data[(axis * size) + point]; }

  __device__ bool is_finite(int64_t point) const {
    bool finite = true;
    for (int64_t axis = 0; axis < dimensions; ++axis) finite &= std::isfinite(at(point, axis));
    return finite;
  }
};

// Kernels may read this far past the last column, and ignore what they get.
inline constexpr int64_t kColumnSlack = 128;

inline NumberRegion reserve_columns(Plan& plan, int64_t size, int64_t dimensions, DType real) {
  return reserve(plan, real, checked_sum(checked_product(size, dimensions), kColumnSlack));
}

// One of the points. Up to a few axes, it stays in registers; kDimensions is 0 for any number.
template <class Real, int kDimensions>
class Centre {
 public:
  __device__ Centre(const Columns<Real>& points, int64_t point) : points_(points), point_(point) {
    BEVOPS_UNROLL
    for (int axis = 0; axis < kDimensions; ++axis) held_[axis] = points.at(point, axis);
  }

  // Over the axes, of difference(coordinate, axis).
  template <class Difference>
  BEVOPS_LANEWISE Real squared(Difference difference) const {
    return sum_of_squares(kDimensions != 0 ? kDimensions : points_.dimensions, [&](int64_t axis) {
      return difference(kDimensions != 0 ? held_[axis] : points_.at(point_, axis), axis);
    });
  }

  BEVOPS_LANEWISE Real distance_to(const Columns<Real>& others, int64_t other) const {
    return squared([&](Real own, int64_t axis) { return others.at(other, axis) - own; });
  }

 private:
  const Columns<Real>& points_;
  int64_t point_;
  Real held_[kDimensions != 0 ? kDimensions : 1];
};

// `cloud` has the points along its last axis but one. With no axes they get one, and all lie at 0.
template <class Real>
Columns<Real> load_columns(const Job& job, const ArrayView& cloud, int64_t size,
                           const NumberRegion& region) {
  const int axis = cloud.rank() - 1;
  const int64_t dimensions = std::max<int64_t>(cloud.shape[axis], 1);
  Real* const data = job.at<Real>(region);
  copy_images(job, {rows_of(cloud)}, {matrix_of(data, 1, size)}, 1, {size, cloud.shape[axis]},
              dimensions);
  return {data, size, dimensions};
}

}  // namespace bevops::gpu
