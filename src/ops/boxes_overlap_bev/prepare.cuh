// Boxes as CUDA kernels read them, with sines and cosines taken once.
#pragma once

#include "cuda/elements.cuh"
#include "ops/boxes_overlap_bev/overlap.h"

namespace bevops::gpu {

#include "ops/boxes_overlap_bev/box.inc"

struct alignas(kPackBytes) PreparedBox {
  Box<float> narrow;
  Box<double> wide;

  template <class Real>
  __device__ const Box<Real>& in() const {
    if constexpr (sizeof(Real) == 4) {
      return narrow;
    } else {
      return wide;
    }
  }
};

// The given boxes of a, and then those of b, in one launch.
void prepare_boxes(const Job& job, Range of_a, Range of_b, PreparedBox* prepared);

}  // namespace bevops::gpu
