#include "detector.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

namespace {

using bevops::ArraySpec;
using bevops::ArrayView;
using bevops::DType;
using bevops::SparseKind;

constexpr int64_t kColumns = 4;
constexpr int64_t kTaps = 27;
constexpr bevops::VoxelGrid kGrid{{0.1, 0.1, 0.2}, {-51.2, -51.2, -5, 51.2, 51.2, 3}};
constexpr bevops::VoxelLimits kLimits{.max_points = 5, .max_voxels = 40'000};
// A strided layer can have more rows than its input. A frame that outgrows this is an error.
constexpr int64_t kMaxRows = 120'000;
constexpr float kLastCellMetres = 0.4F;
constexpr int64_t kMaxCandidates = 4096;
constexpr bevops::NmsOptions kNms{.iou_threshold = 0.2, .max_keep = 100};

// Offsets give the coordinates their first column, the scene, which sparse layers need.
bevops::Call voxelize_call(const ArrayView& points, const std::array<int64_t, 2>& offsets) {
  return bevops::voxelize_call(points, kGrid, kLimits, {.ptr = ArrayView(offsets.data(), {2})});
}

// A plan reads no data, so a description stands in for each array.
ArraySpec floats(const bevops::Dims& shape) { return {DType::kFloat32, shape}; }

}  // namespace

Detector::Detector(bevops::Executor& executor)
    : executor_(executor),
      voxelize_(voxelize_call(floats({kMaxPoints, kColumns}), {}), executor, kLimits.max_voxels),
      nms_(bevops::nms_bev_call(floats({kMaxCandidates, 5}), floats({kMaxCandidates}), kNms),
           executor, *kNms.max_keep),
      means_(kLimits.max_voxels * kColumns),
      boxes_(kMaxCandidates * 5),
      scores_(kMaxCandidates) {
  bevops::Dims shape{40, 1024, 1024};
  add_layer({{shape, {3, 3, 3}}}, 16);
  add_layer({}, 16);
  for (const int64_t channels : {32, 64}) {
    add_layer({{shape, {3, 3, 3}, SparseKind::kRegular, {2}, {1}}}, channels);
    for (int64_t& size : shape) size /= 2;
    add_layer({{shape, {3, 3, 3}}}, channels);
  }
  add_layer({}, 4);  // the head: a score, two sizes and an angle

  int64_t bytes = std::max(voxelize_.workspace_bytes(), nms_.workspace_bytes());
  for (const Layer& layer : layers_) {
    bytes = std::max({bytes, layer.convolution.workspace_bytes(),
                      layer.table ? layer.table->workspace_bytes() : 0});
  }
  workspace_ = bevops::default_allocator().allocate({DType::kBool, {bytes}}, nullptr);
}

void Detector::add_layer(const std::optional<bevops::SparseNeighborsOptions>& window,
                         int64_t channels) {
  const int64_t depth = layers_.empty() ? kColumns : layers_.back().weight_shape[0];
  const bevops::Dims weight_shape{channels, kTaps, depth};
  std::vector<float> weights(channels * kTaps * depth);
  std::mt19937 random(layers_.size());
  std::normal_distribution<float> normal(0, 0.3F / std::sqrt(static_cast<float>(depth)));
  for (float& weight : weights) weight = normal(random);

  std::optional<Step> table;
  if (window) {
    table.emplace(bevops::sparse_neighbors_call(ArraySpec(DType::kInt32, {kMaxRows, 4}), *window),
                  executor_, kMaxRows, kTaps);
  }
  const bevops::Call largest =
      bevops::sparse_conv_call({floats({kMaxRows, depth}), floats(weight_shape),
                                ArraySpec(DType::kInt64, {kMaxRows, kTaps})});
  layers_.push_back(
      {window, std::move(table), std::move(weights), weight_shape, {largest, executor_}});
}

Detector::Detections Detector::detect(const ArrayView& points) {
  const std::span workspace(workspace_.as<std::byte>(), workspace_.spec.bytes());
  const bevops::Arrays voxels =
      voxelize_.run(voxelize_call(points, {0, points.shape[0]}), workspace);
  ArrayView features = average(voxels[0], voxels[2]);
  bevops::Array coords = voxels[1];
  bevops::Array neighbors;
  bevops::Array output;
  for (const Layer& layer : layers_) {
    if (layer.table) {
      const auto table =
          layer.table->run(bevops::sparse_neighbors_call(coords, *layer.window), workspace);
      coords = table[0];
      neighbors = table[1];
    }
    const ArrayView weights(layer.weights.data(), layer.weight_shape);
    output = layer.convolution.run(bevops::sparse_conv_call({features, weights, neighbors}),
                                   workspace)[0];
    for (float& value : std::span(output.as<float>(), output.spec.elements()))
      value = std::max(value, 0.0F);
    features = output;
  }

  const ArrayView boxes = decode(coords, output);
  const ArrayView scores(scores_.data(), {boxes.shape[0]});
  const bevops::Array kept = nms_.run(bevops::nms_bev_call(boxes, scores, kNms), workspace)[0];
  return {boxes, {kept.as<int64_t>(), static_cast<size_t>(kept.spec.shape[0])}};
}

ArrayView Detector::average(const bevops::Array& voxels, const bevops::Array& counts) {
  const int64_t count = voxels.spec.shape[0];
  for (int64_t voxel = 0; voxel < count; ++voxel) {
    const float* const points = voxels.as<float>() + (voxel * kLimits.max_points * kColumns);
    for (int64_t column = 0; column < kColumns; ++column) {
      float sum = 0;
      for (int64_t i = 0; i < kLimits.max_points; ++i) sum += points[(i * kColumns) + column];
      means_[(voxel * kColumns) + column] = sum / static_cast<float>(counts.as<int64_t>()[voxel]);
    }
  }
  return {means_.data(), {count, kColumns}};
}

// A site with a positive score proposes a box about itself.
ArrayView Detector::decode(const bevops::Array& coords, const bevops::Array& features) {
  int64_t count = 0;
  for (int64_t row = 0; row < coords.spec.shape[0] && count < kMaxCandidates; ++row) {
    const int32_t* const site = coords.as<int32_t>() + (row * 4);
    const float* const head = features.as<float>() + (row * 4);
    if (head[0] <= 0) continue;
    const auto metres = [site](int axis) {
      return static_cast<float>(kGrid.point_range.at(axis)) +
             (kLastCellMetres * static_cast<float>(site[3 - axis]));
    };
    const std::array box{metres(0), metres(1), 4 + std::tanh(head[1]), 2 + std::tanh(head[2]),
                         head[3]};
    std::ranges::copy(box, &boxes_[count * 5]);
    scores_[count++] = head[0];
  }
  return {boxes_.data(), {count, 5}};
}
