// What the back ends of points_in_boxes and points_in_boxes_all share.
#pragma once

#include "bevops/points_in_boxes.h"
#include "core/runtime/operator.h"
#include "core/views/dispatch.h"
#include "ops/boxes/common/batches.h"
#include "ops/boxes/common/reading.h"

namespace bevops::containment {

enum InputIndex : uint8_t { kPoints, kBoxes };

enum class Form : uint8_t { kFirstBox, kEveryBox };

using rotated::row_axis;
using rotated::scenes_of;

struct ContainmentProblem {
  explicit ContainmentProblem(const Call& call)
      : reading(rotated::BoxReading::of(call.options<PointsInBoxesOptions>())),
        real(real_type_for(call.input(kPoints).dtype, call.input(kBoxes).dtype)),
        all(form_of<Form>(call) == Form::kEveryBox),
        scenes(rotated::scenes_in(call.input(kPoints))),
        points(rotated::rows_per_scene(call.input(kPoints))),
        boxes(rotated::rows_per_scene(call.input(kBoxes))) {}

  rotated::BoxReading reading;
  DType real;
  bool all;
  int64_t scenes;
  int64_t points;  // in each scene
  int64_t boxes;
};

Backend cpu();
Backend cuda();

}  // namespace bevops::containment
