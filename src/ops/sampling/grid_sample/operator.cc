#include "ops/sampling/grid_sample/problem.h"

#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = GridSampleOptions;

Schema forward_schema() {
  return {
      .name = "grid_sample",
      .inputs = {differentiable({"input", {"N", "C", "H", "W"}, floats()}),
                 differentiable({"grid", {"N", "Ho", "Wo", 2}, floats()})},
      .attributes = {choice("mode", &Options::mode, {"bilinear", "nearest", "bicubic"}),
                     choice("padding_mode", &Options::padding_mode,
                            {"zeros", "border", "reflection"}),
                     attribute("align_corners", &Options::align_corners),
                     attribute("derivative_x", &Options::derivative_x, {0, 8}),
                     attribute("derivative_y", &Options::derivative_y, {0, 8})},
      .outputs = {{"output", {"N", "C", "Ho", "Wo"}, type_of("input"), "input"}},
      .default_options = Options{},
  };
}

}  // namespace

const Operator& grid_sample_operator() {
  static const Operator op = with_form<grid_sampling::Form>({
      .schema = forward_schema(),
      .cpu = grid_sampling::cpu_forward(),
      .cuda = BEVOPS_IF_CUDA(grid_sampling::cuda_forward()),
  });
  return op;
}

const Operator& grid_sample_backward_operator() {
  static const Operator op = with_form<grid_sampling::Form>({
      .schema = backward_of(forward_schema(), "grid_sample_backward",
                            {{"input", "grad_input", attribute("input_grad", &Options::input_grad)},
                             {"grid", "grad_grid", attribute("grid_grad", &Options::grid_grad)}},
                            {deterministic<Options>()}),
      .cpu = grid_sampling::cpu_backward(),
      .cuda = BEVOPS_IF_CUDA(grid_sampling::cuda_backward()),
  });
  return op;
}

Call grid_sample_call(const ArrayView& input, const ArrayView& grid, const Options& options) {
  return {grid_sample_operator(), {input, grid}, options};
}

Call grid_sample_backward_call(const ArrayView& grad, const ArrayView& input, const ArrayView& grid,
                               const Options& options) {
  return {grid_sample_backward_operator(), {grad, input, grid}, options};
}

}  // namespace bevops
