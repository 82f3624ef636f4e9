// The levels of a feature pyramid, which lie one after another along the keys of its features.
#pragma once

#include <cstdint>

#include "core/views/index_vector.h"

namespace bevops {

struct Level {
  int64_t height = 0;
  int64_t width = 0;
  int64_t start = 0;

  BEVOPS_HOST_DEVICE bool fits(int64_t keys) const {
    return height > 0 && width > 0 && start >= 0 && start <= keys &&
           height <= (keys - start) / width;
  }
};

// Those of one pyramid, or of one for each camera, numbered through all of them.
class Levels {
 public:
  Levels(const ArrayView& spatial_shapes, const ArrayView& level_start_index);

  BEVOPS_HOST_DEVICE int64_t size() const { return cameras_ * per_camera_; }
  BEVOPS_HOST_DEVICE Level operator[](int64_t index) const {
    const int64_t camera = cameras_ > 1 ? index / per_camera_ : 0;
    const int64_t level = index - (camera * per_camera_);
    return {heights_.at(camera, level), widths_.at(camera, level), starts_.at(camera, level)};
  }

 private:
  struct Field {
    // `axis` is that of the levels.
    Field(const ArrayView& array, int axis, int64_t first);

    BEVOPS_HOST_DEVICE int64_t at(int64_t camera, int64_t level) const {
      IndexVector moved = levels;
      moved.first += camera * camera_stride;
      return moved[level];
    }

    IndexVector levels;
    int64_t camera_stride;
  };

  Field heights_, widths_, starts_;
  int64_t cameras_, per_camera_;
};

}  // namespace bevops
