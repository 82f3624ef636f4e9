// Every operator's declaration. A new one is a line here.
#pragma once

#include "core/operator.h"

#define BEVOPS_OPERATORS(X)              \
  X(boxes_overlap_bev)                   \
  X(geometric_kernel_attention)          \
  X(geometric_kernel_attention_backward) \
  X(grid_sample)                         \
  X(grid_sample_backward)                \
  X(la_preprocess)                       \
  X(radius)                              \
  X(radius_padded)

namespace bevops {

#define BEVOPS_DECLARE(name) const Operator& name##_operator();
BEVOPS_OPERATORS(BEVOPS_DECLARE)
#undef BEVOPS_DECLARE

}  // namespace bevops
