// The levels of a feature pyramid, which lie one after another along the keys of `value`.
#pragma once

#include <cstdint>

#include "bevops/call.h"
#include "core/index_vector.h"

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

struct Levels {
  Levels(const ArrayView& spatial_shapes, const ArrayView& level_start_index)
      : heights(spatial_shapes, 0), widths(spatial_shapes, 1), starts(level_start_index) {}

  BEVOPS_HOST_DEVICE int64_t size() const { return starts.size; }
  BEVOPS_HOST_DEVICE Level operator[](int64_t level) const {
    return {heights[level], widths[level], starts[level]};
  }

  IndexVector heights;
  IndexVector widths;
  IndexVector starts;
};

// Levels on a device are left for its kernels to check.
void check_levels(const Call& call, const ArrayView& spatial_shapes,
                  const ArrayView& level_start_index, int64_t keys);

}  // namespace bevops
