// What the back ends of geometric_kernel_attention share.
#pragma once

#include "bevops/geometric_kernel_attention.h"
#include "core/operator.h"

namespace bevops::kernel_attention {

// The backward operator has the same inputs after `grad`.
struct Inputs {
  int grad = -1;
  int value = 0;
  int spatial_shapes = 1;
  int level_start_index = 2;
  int locations = 3;
  int weights = 4;
};
inline constexpr Inputs kForward;
inline constexpr Inputs kBackward{0, 1, 2, 3, 4, 5};

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::kernel_attention
