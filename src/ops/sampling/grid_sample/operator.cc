#include "ops/sampling/grid_sample/problem.h"

#include "core/fail.h"
#include "core/schema/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = GridSampleOptions;

Schema forward_schema() {
  return {
      .name = "grid_sample",
      .inputs = {differentiable({"input",
                                 by_rank({{"N", "C", "H", "W"}, {"N", "C", "D", "H", "W"}}),
                                 floats()}),
                 differentiable({"grid",
                                 by_rank({{"N", "Ho", "Wo", 2}, {"N", "Do", "Ho", "Wo", 3}}),
                                 floats()})},
      .attributes = {choice("mode", &Options::mode, {"bilinear", "nearest", "bicubic"}),
                     choice("padding_mode", &Options::padding_mode,
                            {"zeros", "border", "reflection"}),
                     attribute("align_corners", &Options::align_corners),
                     attribute("derivative_x", &Options::derivative_x, {0, 8}),
                     attribute("derivative_y", &Options::derivative_y, {0, 8})},
      .outputs = {{"output", by_rank({{"N", "C", "Ho", "Wo"}, {"N", "C", "Do", "Ho", "Wo"}}),
                   type_of("input"), "input"}},
      .default_options = Options{},
  };
}

// It comes last, since stored programs give options by position.
Schema with_derivative_z(Schema schema) {
  schema.attributes.push_back(attribute("derivative_z", &Options::derivative_z, {0, 8}));
  return schema;
}

void check_arguments(const Call& call) {
  const auto& options = call.options<Options>();
  const bool is_volume = call.input(grid_sampling::form(call).input).rank() == 5;
  if (is_volume && options.mode == Interpolation::kBicubic)
    fail(call.schema().name, "mode must be bilinear or nearest for a volume, got bicubic");
  if (!is_volume && options.derivative_z != 0)
    fail(call.schema().name, "derivative_z must be 0 for an image, got ", options.derivative_z);
}

}  // namespace

const Operator& grid_sample_operator() {
  static const Operator op = with_form<grid_sampling::Form>({
      .schema = with_derivative_z(forward_schema()),
      .check_arguments = check_arguments,
      .cpu = grid_sampling::cpu_forward(),
      .cuda = BEVOPS_IF_CUDA(grid_sampling::cuda_forward()),
  });
  return op;
}

const Operator& grid_sample_backward_operator() {
  static const Operator op = with_form<grid_sampling::Form>({
      .schema = with_derivative_z(
          backward_of(forward_schema(), "grid_sample_backward",
                      {{"input", "grad_input", attribute("input_grad", &Options::input_grad)},
                       {"grid", "grad_grid", attribute("grid_grad", &Options::grid_grad)}},
                      {deterministic<Options>()})),
      .check_arguments = check_arguments,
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
