// boxes_overlap_bev: the common area of rotated boxes, seen from above.
//
//   boxes_a [M,5 or 7], boxes_b [N,5 or 7]  ->  [M,N], or [M] when aligned
//
// - The result is float64 if either input is, else float32.
// - Corners describe a box before it turns about its centre. z is ignored. Swapped corners and
//   negative sizes mean their absolute extent. Any angle is allowed.
// - In float32, IoU is within 1e-5 of the true value at any scale or position, and boxes with a gap
//   between them give exactly 0. A non-finite box gives NaN for its own pairs.
#pragma once

#include <cstdint>

#include "bevops/call.h"

namespace bevops {

enum class BoxFormat : uint8_t {
  kXyxyr,    // x1, y1, x2, y2, angle
  kXywhr,    // cx, cy, w, h, angle
  kXyzxyzr,  // x1, y1, z1, x2, y2, z2, angle
  kXyzwhdr,  // cx, cy, cz, size along x, size along y, size along z, angle
};

// A ratio lies in [0, 1], and is 0 when its denominator is.
enum class OverlapMode : uint8_t {
  kOverlap,  // the common area
  kIou,      // over the area of the union
  kIof,      // over the area of a
};

struct BoxOverlapOptions {
  BoxFormat format = BoxFormat::kXywhr;
  OverlapMode mode = OverlapMode::kOverlap;
  // True maps an offset (u, v) to (u cos - v sin, u sin + v cos): clockwise when y points down.
  bool clockwise = true;
  bool aligned = false;
  double margin = 0.0;  // each box first grows by half of this on every side
  bool degrees = false;
};

Call boxes_overlap_bev_call(const ArrayView& boxes_a, const ArrayView& boxes_b,
                            const BoxOverlapOptions& options = {});

inline Array boxes_overlap_bev(const ArrayView& boxes_a, const ArrayView& boxes_b,
                               const BoxOverlapOptions& options = {}, const Context& context = {}) {
  return boxes_overlap_bev_call(boxes_a, boxes_b, options).run(context)[0];
}

}  // namespace bevops
