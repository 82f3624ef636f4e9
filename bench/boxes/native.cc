#include "bevops/boxes.h"

#include "workload.h"

namespace bevops::bench {
namespace {

void box_overlap(benchmark::State& state) {
  const Array a = uniform({sized(state, 1000), 5}, 1.5, {4.5, 4.5, 6, 2.5, 8});
  measure(state, [&] { return boxes_overlap_bev(a, a, {.mode = OverlapMode::kIou}); });
}

void iou_3d_with_backward(benchmark::State& state) {
  const int64_t count = sized(state, 100'000);
  const Array a = uniform({count, 7}, 1.5, {4.5, 4.5, 2.5, 6, 2.5, 2.5, 8});
  const Array b = uniform({count, 7}, 1.5, {4.5, 4.5, 2.5, 6, 2.5, 2.5, 8});
  const BoxIou3dOptions options{.aligned = true};
  measure(state, [&] { return boxes_iou_3d_backward(boxes_iou_3d(a, b, options), a, b, options); });
}

void scattered_nms(benchmark::State& state) {
  const Array boxes = uniform({sized(state, 4096), 5}, 1.5, {512, 512, 6, 2.5, 8});
  const Array scores = uniform({boxes.spec.shape[0]}, 0, {1});
  measure(state, [&] { return nms_bev(boxes, scores, {.iou_threshold = 0.2}); });
}

void padded_nms(benchmark::State& state) {
  const Array boxes = uniform({sized(state, 4096), 5}, 1.5, {512, 512, 6, 2.5, 8});
  const Array scores = uniform({boxes.spec.shape[0]}, 0, {1});
  const NmsOptions options{.iou_threshold = 0.2, .max_keep = sized(state, 500)};
  measure(state, [&] { return nms_bev_padded(boxes, scores, options); });
}

void shuffled_points_in_boxes(benchmark::State& state) {
  const Array points = uniform({sized(state, 120'000), 3}, 1.5, {100, 100, 3});
  const Array boxes = uniform({sized(state, 80), 7}, 1.5, {100, 100, 2.5, 6, 2.5, 2.5, 8});
  measure(state, [&] { return points_in_boxes(points, boxes); });
}

// The proposals of a second stage, among the points that the first one kept.
template <bool kCells>
void pooled_boxes(benchmark::State& state) {
  const int64_t count = sized(state, 16'384);
  const Array points = uniform({count, 3}, 1.5, {40, 40, 3});
  const Array features = uniform({count, kCells ? 16 : 128}, 0, {1});
  const Array boxes = uniform({sized(state, 128), 7}, 1.5, {40, 40, 2.5, 6, 2.5, 2.5, 8});
  const RoiPoolInputs inputs{points, features, boxes};
  if constexpr (kCells) {
    const int64_t side = sized(state, 12);
    measure(state, [&] { return roi_voxel_pool(inputs, {.shape = {side, side, side}}); });
  } else {
    measure(state, [&] { return roi_point_pool(inputs, {.count = sized(state, 512)}); });
  }
}

BENCHMARK(box_overlap)->Apply(both_sizes);
BENCHMARK(iou_3d_with_backward)->Apply(both_sizes);
BENCHMARK(scattered_nms)->Apply(both_sizes);
BENCHMARK(padded_nms)->Apply(both_sizes);
BENCHMARK(shuffled_points_in_boxes)->Apply(both_sizes);
BENCHMARK(pooled_boxes<false>)->Name("roi_point_pool")->Apply(both_sizes);
BENCHMARK(pooled_boxes<true>)->Name("roi_voxel_pool")->Apply(both_sizes);

}  // namespace
}  // namespace bevops::bench
