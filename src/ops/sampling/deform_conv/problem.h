// What the back ends of deform_conv2d share. Each offset group of each image is sampled as an image
// of its own, which is called a view here.
#pragma once

#include "bevops/deform_conv2d.h"
#include "core/runtime/operator.h"
#include "ops/sampling/common/problem.h"

namespace bevops::deform_conv {

// Where the inputs stand. Only the backward operator has `grad`.
struct Form {
  explicit Form(const Schema& schema)
      : grad(position_of(schema, "grad")),
        input(position_of(schema, "input")),
        offset(position_of(schema, "offset")),
        weight(position_of(schema, "weight")),
        bias(position_of(schema, "bias")),
        mask(position_of(schema, "mask")) {}

  int grad, input, offset, weight, bias, mask;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

enum Gradient : uint8_t { kInputGrad, kOffsetGrad, kWeightGrad, kBiasGrad, kMaskGrad };
enum Parameter : uint8_t { kOffsets, kMask };

struct ConvAxis {
  // Where a tap lies before its offset.
  BEVOPS_HOST_DEVICE int64_t position(int64_t output, int64_t tap) const {
    return (output * stride) - padding + (tap * dilation);
  }

  int64_t size = 0;
  int64_t outputs = 0;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
};

struct ConvProblem {
  ConvProblem() = default;
  // Adds to the plan any copies that Operands needs.
  ConvProblem(Plan& plan, const Call& call);

  BEVOPS_HOST_DEVICE int64_t taps() const { return y.taps * x.taps; }
  BEVOPS_HOST_DEVICE int64_t outputs() const { return y.outputs * x.outputs; }
  int64_t pixels() const { return y.size * x.size; }

  // The views' sampling, for the gradients of the input, offsets and mask. Its features and their
  // layout are left to the back end, and so is whether a sample is a tap or a pixel.
  SamplingProblem backward_sampling(const Call& call) const;

  ConvAxis y, x;
  int64_t images = 0;
  int64_t channels = 0;
  int64_t groups = 1;
  int64_t group_channels = 0;
  int64_t group_outputs = 0;  // channels of the result
  int64_t offset_groups = 1;
  int64_t view_channels = 0;
  DType real = DType::kFloat32;
  ArraySpec input, grad;  // as the kernels see them
};

// Images of channels, as views of `per_view` of them each.
template <class Byte>
BasicImages<Byte> as_views(BasicImages<Byte> images, const ConvProblem& problem, int64_t per_view) {
  images.inner_size = problem.offset_groups;
  images.inner_stride = problem.offset_groups > 1 ? per_view * images.first.column_stride : 0;
  return images;
}

// Of an output, or with no data if that is not wanted.
Images gradient_views(const ConvProblem& problem, const Job& job, Gradient which);

struct Operands {
  Operands(const ConvProblem& problem, const Job& job);

  ConstImages input, grad;
  // For each view, a row for each output pixel. There may be no mask.
  ConstImages offsets, mask;
  // For each tap, input channels of a group by all the output channels.
  ConstImages weights;
  ConstMatrix bias;  // one row, or no data
};

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::deform_conv
