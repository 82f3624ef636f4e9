#include "ops/boxes/nms/problem.h"

#include <limits>

#include "core/fail.h"
#include "ops/boxes/common/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = NmsOptions;

constexpr std::string_view kName = "nms_bev";
// Sorts carry a box's index in 32 bits.
constexpr int64_t kMaxBoxes = std::numeric_limits<int32_t>::max();

Schema schema() {
  return {
      .name = kName,
      .inputs = {{"boxes", {"N", box_columns()}, floats()},
                 {"scores", {"N"}, floats()},
                 {"labels", {"N"}, integers(), /*optional=*/true}},
      .attributes = {attribute("iou_threshold", &Options::iou_threshold,
                               {.minimum = 0, .maximum = 1, .required = true}),
                     box_format<Options>(),
                     attribute("max_keep", &Options::max_keep, {.minimum = 0}),
                     attribute("clockwise", &Options::clockwise),
                     attribute("degrees", &Options::degrees)},
      .outputs = {{"kept", {data_dependent("K")}, fixed(DType::kInt64)}},
      .default_options = Options{},
  };
}

void check_arguments(const Call& call) {
  const int64_t count = call.input(nms::kBoxes).shape[0];
  if (count > kMaxBoxes) fail(kName, "boxes must have at most ", kMaxBoxes, " rows, got ", count);
}

}  // namespace

void nms::fail_on_row(InputIndex input, int64_t row) {
  if (input == kBoxes) fail(kName, "boxes must be finite, got NaN or infinity in row ", row);
  fail(kName, "scores must be numbers, got NaN at index ", row);
}

const Operator& nms_bev_operator() {
  static const Operator op{.schema = schema(),
                           .check_arguments = check_arguments,
                           .cpu = nms::cpu(),
                           .cuda = BEVOPS_IF_CUDA(nms::cuda())};
  return op;
}

Call nms_bev_call(const ArrayView& boxes, const ArrayView& scores, const Options& options,
                  const std::optional<ArrayView>& labels) {
  return {nms_bev_operator(), {boxes, scores, labels}, options};
}

}  // namespace bevops
