// points_in_boxes: the lowest index of a box that holds each point, or -1.
// points_in_boxes_all: whether each box holds each point.
//
//   points [B,P,3 or more], boxes [B,T,7]  ->  int64 [B,P], or bool [B,P,T]
//
// - Both inputs may leave out B, and the result then does too. A Call's outputs always have it.
// - A point on a box's side is outside, and one on its top or bottom face is inside. A point that
//   float32 cannot place is placed in float64.
// - A non-finite point is in no box, and a non-finite box holds no point.
#pragma once

#include "bevops/box_format.h"
#include "bevops/call.h"

namespace bevops {

struct PointsInBoxesOptions {
  Box3dFormat format = Box3dFormat::kXyzwhdr;
  BoxOrigin origin = BoxOrigin::kCenter;
  bool clockwise = true;
  bool degrees = false;
};

Call points_in_boxes_call(const ArrayView& points, const ArrayView& boxes,
                          const PointsInBoxesOptions& options = {});

Array points_in_boxes(const ArrayView& points, const ArrayView& boxes,
                      const PointsInBoxesOptions& options = {}, const Context& context = {});

Call points_in_boxes_all_call(const ArrayView& points, const ArrayView& boxes,
                              const PointsInBoxesOptions& options = {});

Array points_in_boxes_all(const ArrayView& points, const ArrayView& boxes,
                          const PointsInBoxesOptions& options = {}, const Context& context = {});

}  // namespace bevops
