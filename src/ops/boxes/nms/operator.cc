#include "ops/boxes/nms/problem.h"

#include <limits>

#include "core/fail.h"
#include "ops/boxes/common/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = NmsOptions;

// Sorts carry a box's index in 32 bits.
constexpr int64_t kMaxBoxes = std::numeric_limits<int32_t>::max();

Schema schema(std::string_view name, bool padded) {
  const Output kept{"kept", {padded ? "max_keep" : data_dependent("K")}, fixed(DType::kInt64)};
  const Attribute format = box_format<Options>();
  const Attribute max_keep =
      attribute("max_keep", &Options::max_keep, {.minimum = 0, .required = padded});
  return {
      .name = name,
      .inputs = {{"boxes", {"N", box_columns()}, floats()},
                 {"scores", {"N"}, floats()},
                 {"labels", {"N"}, integers(), /*optional=*/true}},
      .attributes = {attribute("iou_threshold", &Options::iou_threshold,
                               {.minimum = 0, .maximum = 1, .required = true}),
                     // PyTorch wants required arguments before those with defaults.
                     padded ? max_keep : format, padded ? format : max_keep,
                     attribute("clockwise", &Options::clockwise),
                     attribute("degrees", &Options::degrees)},
      .outputs = padded ? std::vector{kept, real_rows()} : std::vector{kept},
      .default_options = Options{},
  };
}

void check_arguments(const Call& call) {
  const int64_t count = call.input(nms::kBoxes).shape[0];
  if (count > kMaxBoxes)
    fail(call.schema().name, "boxes must have at most ", kMaxBoxes, " rows, got ", count);
}

Operator make_operator(std::string_view name, bool padded) {
  return {schema(name, padded), check_arguments, nullptr, nms::cpu(), BEVOPS_IF_CUDA(nms::cuda())};
}

}  // namespace

void nms::fail_on_row(const Call& call, InputIndex input, int64_t row) {
  if (input == kBoxes)
    fail(call.schema().name, "boxes must be finite, got NaN or infinity in row ", row);
  fail(call.schema().name, "scores must be numbers, got NaN at index ", row);
}

const Operator& nms_bev_operator() {
  static const Operator op = make_operator("nms_bev", false);
  return op;
}

const Operator& nms_bev_padded_operator() {
  static const Operator op = make_operator("nms_bev_padded", true);
  return op;
}

Call nms_bev_call(const ArrayView& boxes, const ArrayView& scores, const Options& options,
                  const std::optional<ArrayView>& labels) {
  return {nms_bev_operator(), {boxes, scores, labels}, options};
}

Call nms_bev_padded_call(const ArrayView& boxes, const ArrayView& scores, const Options& options,
                         const std::optional<ArrayView>& labels) {
  return {nms_bev_padded_operator(), {boxes, scores, labels}, options};
}

}  // namespace bevops
