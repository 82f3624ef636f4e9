#include "ops/boxes_overlap_bev/overlap.h"

#include <limits>

#include "core/declare.h"
#include "ops/registry.h"

namespace bevops {
namespace {

using namespace declare;
using Options = BoxOverlapOptions;

Schema schema() {
  const Size columns = by_choice("format", {5, 5, 7, 7});
  return {
      .name = "boxes_overlap_bev",
      .inputs = {{"boxes_a", {"M", columns}, floats()},
                 {"boxes_b", if_flag("aligned", {"M", columns}, {"N", columns}), floats()}},
      .attributes = {choice("format", &Options::format, {"xyxyr", "xywhr", "xyzxyzr", "xyzwhdr"}),
                     choice("mode", &Options::mode, {"overlap", "iou", "iof"}),
                     attribute("clockwise", &Options::clockwise),
                     attribute("aligned", &Options::aligned),
                     attribute("margin", &Options::margin, {0, std::numeric_limits<float>::max()}),
                     attribute("degrees", &Options::degrees)},
      .outputs = {{"overlap", if_flag("aligned", {"M"}, {"M", "N"}), widest_float()}},
      .default_options = Options{},
  };
}

}  // namespace

const Operator& boxes_overlap_bev_operator() {
  static const Operator op{
      .schema = schema(),
      .cpu = box_overlap::cpu(),
      .cuda = BEVOPS_IF_CUDA(box_overlap::cuda()),
  };
  return op;
}

Call boxes_overlap_bev_call(const ArrayView& boxes_a, const ArrayView& boxes_b,
                            const Options& options) {
  return {boxes_overlap_bev_operator(), {boxes_a, boxes_b}, options};
}

}  // namespace bevops
