// What the back ends of points_in_boxes and points_in_boxes_all share.
#pragma once

#include "bevops/points_in_boxes.h"
#include "core/runtime/operator.h"
#include "core/views/dispatch.h"
#include "ops/boxes/common/reading.h"

namespace bevops::containment {

enum InputIndex : uint8_t { kPoints, kBoxes };

enum class Form : uint8_t { kFirstBox, kEveryBox };

// Either input has its rows in a matrix, or in a batch of matrices.
inline int row_axis(const ArraySpec& array) { return array.rank() - 2; }

struct ContainmentProblem {
  explicit ContainmentProblem(const Call& call)
      : reading(rotated::BoxReading::of(call.options<PointsInBoxesOptions>())),
        real(real_type_for(call.input(kPoints).dtype, call.input(kBoxes).dtype)),
        all(form_of<Form>(call) == Form::kEveryBox),
        scenes(row_axis(call.input(kPoints)) > 0 ? call.input(kPoints).shape[0] : 1),
        points(call.input(kPoints).shape[row_axis(call.input(kPoints))]),
        boxes(call.input(kBoxes).shape[row_axis(call.input(kBoxes))]) {}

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
