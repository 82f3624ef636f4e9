// What the back ends of roi_align and roi_align_rotated share.
#pragma once

#include "bevops/roi_align.h"
#include "core/runtime/operator.h"
#include "core/runtime/real_type.h"
#include "ops/sampling/common/problem.h"

namespace bevops::roi {

// Where the inputs stand. Only a backward operator has `grad`.
struct Form {
  Form(const Schema& schema, bool rotated)
      : rotated(rotated),
        grad(position_of(schema, "grad")),
        input(position_of(schema, "input")),
        boxes(position_of(schema, "boxes")) {}

  bool rotated;
  int grad, input, boxes;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

inline constexpr int kMostBoxColumns = 6;
enum AxisIndex : uint8_t { kY, kX };

struct RoiProblem {
  RoiProblem() = default;
  explicit RoiProblem(const Call& call) : rotated(form(call).rotated) {
    const auto& options = call.options<RoiAlignOptions>();
    const ArraySpec& input = call.input(form(call).input);
    images = input.shape[0];
    channels = input.shape[1];
    boxes = call.input(form(call).boxes).shape[0];
    for (const int axis : {kY, kX}) {
      size[axis] = input.shape[2 + axis];
      bins[axis] = options.output_size[axis];
    }
    real = needs_double(input) ? DType::kFloat64 : real_type_of(call);
    scale = options.spatial_scale;
    ratio = options.sampling_ratio;
    aligned = options.aligned;
    clockwise = options.clockwise;
  }

  int64_t pixels() const { return checked_product(size[kY], size[kX]); }
  int64_t all_bins() const { return checked_product(bins[kY], bins[kX]); }
  BEVOPS_HOST_DEVICE int box_columns() const { return rotated ? 6 : 5; }
  BEVOPS_HOST_DEVICE bool is_image(double index) const {
    return index >= 0 && index < static_cast<double>(images);
  }

  bool rotated = false;
  int64_t images = 0;
  int64_t channels = 0;
  int64_t boxes = 0;
  int64_t size[2] = {};
  int64_t bins[2] = {};
  DType real = DType::kFloat32;
  double scale = 1;
  int64_t ratio = -1;
  bool aligned = false;
  bool clockwise = true;
};

Backend cpu();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::roi
