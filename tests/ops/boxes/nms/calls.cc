#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  return {nms_bev_call(size.floats({size.rows(), 5}), size.floats({size.rows()}),
                       {.iou_threshold = 0.5})};
});

}  // namespace
}  // namespace bevops::testing
