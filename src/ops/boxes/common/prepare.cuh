// Boxes as CUDA kernels read them, with sines and cosines taken once.
#pragma once

#include <limits>

#include "bevops/boxes_overlap_bev.h"
#include "core/runtime/job.h"
#include "cuda/elements.cuh"
#include "cuda/warp.cuh"
#include "ops/boxes/common/reading.h"

namespace bevops::gpu {

#include "ops/boxes/common/box.inc"
#include "ops/boxes/common/geometry.inc"
#include "ops/boxes/common/read.inc"

template <class Real>
struct alignas(kPackBytes) SolidBox {
  BoxHeight<Real> height;
  Box<Real> box;
  Real facing;  // as facing_of gives it; only in double
};

struct PreparedBox {
  SolidBox<float> narrow;
  SolidBox<double> wide;

  template <class Real>
  __device__ const SolidBox<Real>& in() const {
    if constexpr (sizeof(Real) == 4) {
      return narrow;
    } else {
      return wide;
    }
  }
};

template <class Real>
BEVOPS_LANEWISE BoxPair<Real> pair_of(const SolidBox<Real>& a, const SolidBox<Real>& b,
                                      bool solid) {
  if (!solid) return flat_pair(a.box, b.box);
  return {a.box, b.box, depths_of(a.height, b.height), true};
}

template <class Real>
BEVOPS_LANEWISE BoxRow<Real> load_box_row(const rotated::BoxReading& reading,
                                          const ConstMatrix& rows, int64_t index) {
  return with_float_data(rows, [&]<class T>(const T* data) {
    const T* const first = data + (index * rows.row_stride);
    Held<T> given[rotated::kFields] = {};
    BEVOPS_UNROLL
    for (int field = 0; field < rotated::kFields; ++field) {
      if (reading.uses(field))
        given[field] = hold(first[reading.column_of(field) * rows.column_stride]);
    }
    BoxRow<Real> row;
    BEVOPS_UNROLL
    for (int field = 0; field < rotated::kFields; ++field)
      assign(row.at[field], released<T>(given[field]));
    return row;
  });
}

// Out of line, since CUDA's sine is long and few angles need it.
[[gnu::noinline]] __device__ inline double brought_within_plain_angles(double angle, bool degrees) {
  return rotated::within_plain_angles(angle, degrees);
}

BEVOPS_LANEWISE PreparedBox prepare_box(const rotated::BoxReading& reading, const ConstMatrix& rows,
                                        int64_t index) {
  auto row = load_box_row<double>(reading, rows, index);
  double& angle = row.at[rotated::kAngle];
  if (Abs(angle) > rotated::kLargestPlainAngle)
    angle = brought_within_plain_angles(angle, reading.degrees);
  const auto narrow = [](double v) { return static_cast<float>(v); };
  const auto widen = [](float v) { return double{v}; };
  const SolidBox<double> wide{read_height(reading, row), read_box(reading, row),
                              facing_of(reading, angle)};
  return {{to_float_height(wide.height, narrow, widen), to_float_box(wide.box, narrow, widen)},
          wide};
}

struct BoxList {
  ConstMatrix rows;
  int64_t count = 0;
  const uint32_t* order = nullptr;  // which rows; with none, the first `count`
};

// The boxes of `first` and then those of `second`, in one launch.
void prepare_boxes(const Job& job, const rotated::BoxReading& reading, PreparedBox* prepared,
                   const BoxList& first, const BoxList& second = {});

}  // namespace bevops::gpu
