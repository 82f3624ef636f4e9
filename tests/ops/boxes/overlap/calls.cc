#include "support/sample_calls.h"

namespace bevops::testing {
namespace {

const SampleCalls kCalls([](const CallSize& size) -> std::vector<Call> {
  const int64_t n = size.n;
  const int64_t others = 70 * size.channels;
  const ArrayView solids = size.floats({n, 7});
  return {boxes_overlap_bev_call(size.floats({n, 5}), size.floats({others, 5})),
          boxes_overlap_bev_backward_call(size.floats({n, others}), size.floats({n, 5}),
                                          size.floats({others, 5})),
          boxes_iou_3d_call(solids, size.floats({others, 7})),
          boxes_iou_3d_backward_call(size.floats({n}), solids, solids, {.aligned = true})};
});

}  // namespace
}  // namespace bevops::testing
