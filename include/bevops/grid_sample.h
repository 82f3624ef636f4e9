// grid_sample: reads an image at fractional positions, as torch.nn.functional.grid_sample does.
//
//   input [N,C,H,W], grid [N,Ho,Wo,2] as (x, y) in [-1, 1]  ->  [N,C,Ho,Wo]
//   input [N,C,D,H,W], grid [N,Do,Ho,Wo,3] as (x, y, z)      ->  [N,C,Do,Ho,Wo]; not bicubic
//
// - The result and the input's gradient take the input's type and memory format (row-major or
//   channels-last). The grid keeps its own type.
// - A tap outside the image contributes exactly 0. A NaN coordinate makes its own output NaN, and
//   adds nothing to the input's gradient. Infinite coordinates are far outside.
// - Under border padding the bilinear grid gradient is 0 on and beyond the edge. At a whole pixel
//   it is the slope to the right.
#pragma once

#include <cstdint>

#include "bevops/call.h"

namespace bevops {

enum class Interpolation : uint8_t { kBilinear, kNearest, kBicubic };
enum class Padding : uint8_t { kZeros, kBorder, kReflection };

struct GridSampleOptions {
  Interpolation mode = Interpolation::kBilinear;
  Padding padding_mode = Padding::kZeros;
  bool align_corners = false;
  // Sample this derivative of the interpolated image along the grid's x and y. Gradients of any
  // order are built from these.
  int64_t derivative_x = 0;
  int64_t derivative_y = 0;

  // For the backward pass. A gradient that is not wanted comes back with shape [0].
  bool input_grad = true;
  bool grid_grad = true;
  bool deterministic = false;  // on CUDA; the CPU always is

  int64_t derivative_z = 0;  // of a volume
};

Call grid_sample_call(const ArrayView& input, const ArrayView& grid,
                      const GridSampleOptions& options = {});

inline Array grid_sample(const ArrayView& input, const ArrayView& grid,
                         const GridSampleOptions& options = {}, const Context& context = {}) {
  return grid_sample_call(input, grid, options).run(context)[0];
}

struct GridSampleGradients {
  Array input;
  Array grid;
};

Call grid_sample_backward_call(const ArrayView& grad, const ArrayView& input, const ArrayView& grid,
                               const GridSampleOptions& options = {});

inline GridSampleGradients grid_sample_backward(const ArrayView& grad, const ArrayView& input,
                                                const ArrayView& grid,
                                                const GridSampleOptions& options = {},
                                                const Context& context = {}) {
  const auto outputs = grid_sample_backward_call(grad, input, grid, options).run(context);
  return {outputs[0], outputs[1]};
}

}  // namespace bevops
