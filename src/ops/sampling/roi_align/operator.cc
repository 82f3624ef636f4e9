#include "core/fail.h"
#include "core/runtime/scenes.h"
#include "core/schema/declare.h"
#include "cpu/matrix.h"
#include "ops/registry.h"
#include "ops/sampling/roi_align/problem.h"

namespace bevops {
namespace {

using namespace declare;
using namespace roi;
using Options = RoiAlignOptions;

constexpr double kMostSamples = 1024;

Schema forward_schema(bool rotated) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  Schema schema{
      .name = rotated ? "roi_align_rotated" : "roi_align",
      .inputs = {differentiable({"input", {"N", "C", "H", "W"}, floats()}),
                 {"boxes", {"K", rotated ? 6 : 5}, floats()}},
      .attributes = {integer_list("output_size", &Options::output_size, 2,
                                  {.minimum = 1, .required = true}),
                     attribute("spatial_scale", &Options::spatial_scale, {0, kLargest}),
                     attribute("sampling_ratio", &Options::sampling_ratio,
                               {.maximum = kMostSamples}),
                     attribute("aligned", &Options::aligned)},
      .outputs = {{"output",
                   {"K", "C", element_of("output_size", 0), element_of("output_size", 1)},
                   type_of("input"),
                   "input"}},
      .default_options = Options{},
  };
  if (rotated) schema.attributes.push_back(attribute("clockwise", &Options::clockwise));
  return schema;
}

void check_arguments(const Call& call) {
  const int64_t count = call.input(form(call).boxes).shape[0];
  if (count > kMaxPoints)
    fail(call.schema().name, "boxes must have at most ", kMaxPoints, " rows, got ", count);
}

void check_images(const Call& call) {
  if (!call.device().is_cpu()) return;
  constexpr int64_t kRowsPerPass = 256;
  const RoiProblem problem(call);
  double images[kRowsPerPass];
  for (int64_t first = 0; first < problem.boxes; first += kRowsPerPass) {
    const int64_t count = std::min(kRowsPerPass, problem.boxes - first);
    copy_matrix(rows_of(call.input(form(call).boxes)).from(first), matrix_of(&images[0], 1),
                {count, 1});
    for (int64_t i = 0; i < count; ++i) {
      if (problem.is_image(images[i])) continue;
      fail(call.schema().name, "boxes must begin with the index of one of the ", problem.images,
           " images, got ", images[i], " in row ", first + i);
    }
  }
}

Operator forward(bool rotated) {
  return with_form<Form>({forward_schema(rotated), check_arguments, check_images, cpu(),
                          BEVOPS_IF_CUDA(cuda_forward())},
                         rotated);
}

Operator backward(bool rotated, std::string_view name) {
  return with_form<Form>(
      {backward_of(forward_schema(rotated), name,
                   {{"input", "grad_input", attribute("input_grad", &Options::input_grad)}}),
       check_arguments, check_images, cpu(), BEVOPS_IF_CUDA(cuda_backward())},
      rotated);
}

}  // namespace

const Operator& roi_align_operator() {
  static const Operator op = forward(false);
  return op;
}

const Operator& roi_align_rotated_operator() {
  static const Operator op = forward(true);
  return op;
}

const Operator& roi_align_backward_operator() {
  static const Operator op = backward(false, "roi_align_backward");
  return op;
}

const Operator& roi_align_rotated_backward_operator() {
  static const Operator op = backward(true, "roi_align_rotated_backward");
  return op;
}

Call roi_align_call(const ArrayView& input, const ArrayView& boxes, const Options& options) {
  return {roi_align_operator(), {input, boxes}, options};
}

Call roi_align_rotated_call(const ArrayView& input, const ArrayView& boxes,
                            const Options& options) {
  return {roi_align_rotated_operator(), {input, boxes}, options};
}

Call roi_align_backward_call(const ArrayView& grad, const ArrayView& input, const ArrayView& boxes,
                             const Options& options) {
  return {roi_align_backward_operator(), {grad, input, boxes}, options};
}

Call roi_align_rotated_backward_call(const ArrayView& grad, const ArrayView& input,
                                     const ArrayView& boxes, const Options& options) {
  return {roi_align_rotated_backward_operator(), {grad, input, boxes}, options};
}

}  // namespace bevops
