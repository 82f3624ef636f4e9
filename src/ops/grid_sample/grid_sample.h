// What the back ends of grid_sample share.
#pragma once

#include "bevops/grid_sample.h"
#include "core/operator.h"

namespace bevops::grid_sampling {

// The backward operator has the same inputs after `grad`.
struct Inputs {
  int grad = -1;
  int input = 0;
  int grid = 1;
};
inline constexpr Inputs kForward;
inline constexpr Inputs kBackward{0, 1, 2};

// Calls work<kTaps>() with the number of pixels that a sample reads along each axis.
template <class Work>
decltype(auto) with_taps_per_axis(Interpolation mode, Work&& work) {
  if (mode == Interpolation::kNearest) return work.template operator()<1>();
  if (mode == Interpolation::kBilinear) return work.template operator()<2>();
  return work.template operator()<4>();
}

// The type that coordinates and sums are computed in.
DType real_type(const ArraySpec& input, const ArraySpec& grid);

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::grid_sampling
