// What the back ends of points_in_boxes and points_in_boxes_all share.
#pragma once

#include "bevops/points_in_boxes.h"
#include "core/dispatch.h"
#include "core/operator.h"
#include "ops/boxes/reading.h"

namespace bevops::containment {

enum InputIndex : uint8_t { kPoints, kBoxes };

struct ContainmentProblem {
  explicit ContainmentProblem(const Call& call)
      : reading(rotated::BoxReading::of(call.options<PointsInBoxesOptions>())),
        real(real_type_for(call.input(kPoints).dtype, call.input(kBoxes).dtype)),
        all(call.outputs()[0].dtype == DType::kBool),
        scenes(call.input(kPoints).shape[0]),
        points(call.input(kPoints).shape[1]),
        boxes(call.input(kBoxes).shape[1]) {}

  rotated::BoxReading reading;
  DType real;
  bool all;
  int64_t scenes;
  int64_t points;  // in each scene
  int64_t boxes;
};

inline ConstImages scenes_of(const ArrayView& array) { return {rows_of(array), array.strides[0]}; }

Backend cpu();
Backend cuda();

}  // namespace bevops::containment
