// Boxes as CUDA kernels read them, with sines and cosines taken once.
#pragma once

#include <limits>

#include "bevops/boxes_overlap_bev.h"
#include "core/job.h"
#include "cuda/elements.cuh"
#include "ops/boxes/reading.h"

namespace bevops::gpu {

#include "ops/boxes/box.inc"
#include "ops/boxes/geometry.inc"

template <class Real>
struct alignas(kPackBytes) SolidBox {
  BoxHeight<Real> height;
  Box<Real> box;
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
  BoxRow<Real> row;
  BEVOPS_UNROLL
  for (int field = 0; field < rotated::kFields; ++field) {
    row.at[field] = reading.uses(field) ? load<Real>(rows, index, reading.column_of(field)) : 0;
  }
  return row;
}

struct BoxList {
  ConstMatrix rows;
  int64_t count = 0;
  const uint32_t* order = nullptr;  // which rows; with none, the first `count`
};

// The boxes of `first` and then those of `second`, in one launch.
void prepare_boxes(const Job& job, const rotated::BoxReading& reading, PreparedBox* prepared,
                   const BoxList& first, const BoxList& second = {});

// The place of the lowest set bit. There must be one.
BEVOPS_LANEWISE int lowest_bit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

}  // namespace bevops::gpu
