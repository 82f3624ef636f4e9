#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const ArrayView boxes = size.floats({size.rows(), 5});
  const ArrayView scores = size.floats({size.rows()});
  return {nms_bev_call(boxes, scores, {.iou_threshold = 0.5}),
          nms_bev_padded_call(boxes, scores, {.iou_threshold = 0.5, .max_keep = size.rows()})};
});

}  // namespace
}  // namespace bevops::testing
