// A small voxel detector with random weights: voxels, a sparse encoder, a head, and NMS.
// Its constructor takes all the memory that it will ever need.
#pragma once

#include <bevops/bevops.h>

#include <optional>
#include <span>
#include <vector>

#include "step.h"

class Detector {
 public:
  static constexpr int64_t kMaxPoints = 200'000;

  struct Detections {
    bevops::ArrayView boxes;  // [N,5]: x, y, w, h, angle
    std::span<const int64_t> kept;
  };

  explicit Detector(bevops::Executor& executor);

  // `points` is float32 [N,4] with any strides: x, y, z and intensity. The result lasts until the
  // next frame.
  Detections detect(const bevops::ArrayView& points);

 private:
  struct Layer {
    std::optional<bevops::SparseNeighborsOptions> window;  // or it takes the table before
    std::optional<Step> table;
    std::vector<float> weights;
    bevops::Dims weight_shape;
    Step convolution;
  };

  void add_layer(const std::optional<bevops::SparseNeighborsOptions>& window, int64_t channels);
  bevops::ArrayView average(const bevops::Array& voxels, const bevops::Array& counts);
  bevops::ArrayView decode(const bevops::Array& coords, const bevops::Array& features);

  bevops::Executor& executor_;
  Step voxelize_;
  std::vector<Layer> layers_;
  Step nms_;
  std::vector<float> means_, boxes_, scores_;
  bevops::Array workspace_;  // which the steps share
};
