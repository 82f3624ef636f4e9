// What the back ends of grid_sample share.
#pragma once

#include "bevops/grid_sample.h"
#include "core/runtime/operator.h"
#include "ops/sampling/common/problem.h"

namespace bevops::grid_sampling {

// Where the inputs stand. Only the backward operator has `grad`.
struct Form {
  explicit Form(const Schema& schema)
      : grad(position_of(schema, "grad")),
        input(position_of(schema, "input")),
        grid(position_of(schema, "grid")) {}

  int grad, input, grid;
};

inline const Form& form(const Call& call) { return form_of<Form>(call); }

// Calls work<kTaps, kRank>(), with the number of pixels that a sample reads along each axis, and of
// those axes.
template <class Work>
decltype(auto) with_sample_shape(const Call& call, Work&& work) {
  const Interpolation mode = call.options<GridSampleOptions>().mode;
  if (call.input(form(call).input).rank() == 5) {
    if (mode == Interpolation::kNearest) return work.template operator()<1, 3>();
    return work.template operator()<2, 3>();
  }
  if (mode == Interpolation::kNearest) return work.template operator()<1, 2>();
  if (mode == Interpolation::kBilinear) return work.template operator()<2, 2>();
  return work.template operator()<4, 2>();
}

template <class AnyArray>
auto points_of(const AnyArray& grid, const ArraySpec& spec) {
  const int last = spec.rank() - 1;
  return BasicImages{matrix_of(grid, merged_stride(spec, 1, last - 1), spec.strides[last]),
                     spec.strides[0]};
}

// These add to the plan any copies that give the inputs the layout of images_of and points_of.
SamplingProblem forward_problem(Plan& plan, const Call& call);
// In nearest mode it leaves out the grid's gradient, which is 0.
SamplingProblem backward_problem(Plan& plan, const Call& call);
SamplingGradients gradients_of(const Job& job);

Backend cpu_forward();
Backend cpu_backward();
Backend cuda_forward();
Backend cuda_backward();

}  // namespace bevops::grid_sampling
