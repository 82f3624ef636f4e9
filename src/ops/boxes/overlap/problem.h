// What the back ends of boxes_overlap_bev, boxes_iou_3d and their backward passes share.
#pragma once

#include <array>

#include "bevops/boxes_overlap_bev.h"
#include "core/runtime/operator.h"
#include "ops/boxes/common/reading.h"

namespace bevops::box_overlap {

// A call of any of the four. Side 0 is a, and side 1 is b.
struct OverlapProblem {
  explicit OverlapProblem(const Call& call);

  rotated::BoxReading reading;
  OverlapMode mode = OverlapMode::kIou;
  bool aligned = false;
  DType real = DType::kFloat32;
  std::array<ConstMatrix, 2> boxes;
  std::array<int64_t, 2> counts{};

  // For the backward pass.
  std::array<bool, 2> wanted{};
  std::array<ConstMatrix, 2> grad;  // with that side's boxes along the rows
};

Backend cpu();
Backend cuda();
Backend cpu_backward();
Backend cuda_backward();

}  // namespace bevops::box_overlap
