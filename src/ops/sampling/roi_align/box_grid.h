// A box, as a grid of samples. The arithmetic is torchvision's step for step, since the number of
// samples jumps with its rounding.
#pragma once

#include <cmath>
#include <limits>

#include "ops/sampling/roi_align/problem.h"

namespace bevops::roi {

// A bin has at most this many samples along an axis that can meet the image.
inline int64_t widest_window(const RoiProblem& problem) {
  return problem.ratio > 0 ? problem.ratio : (2 * (problem.size[kY] + problem.size[kX])) + 32;
}

// One side of a box, in the box's own frame.
template <class Real>
struct GridAxis {
  // Of sample number `index` of a bin.
  BEVOPS_HOST_DEVICE Real position(int64_t bin, Real index) const {
    return start + (static_cast<Real>(bin) * bin_size) + ((index + Real{0.5}) * bin_size / samples);
  }

  // The first of a bin's samples that must be taken. Those outside its window miss the image.
  BEVOPS_HOST_DEVICE Real first_in_window(int64_t bin) const {
    const Real spare = samples - static_cast<Real>(window);
    if (spare <= 0) return 0;
    const Real before = (nearest - position(bin, 0)) * (samples / bin_size);
    return std::fmin(std::fmax(std::floor(before), Real{0}), spare);
  }

  Real start = -2;
  Real bin_size = 0;
  Real samples = 1;  // in each bin; a whole number
  Real nearest = 0;  // no lower position meets the image
  int64_t window = 1;
};

// Unless it is read from a finite box, it has one sample outside the image, whose share is NaN.
template <class Real>
struct BoxGrid {
  BoxGrid() = default;

  BEVOPS_HOST_DEVICE BoxGrid(const RoiProblem& problem, const Real (&row)[kMostBoxColumns]) {
    const auto scale = static_cast<Real>(problem.scale);
    const Real shift = problem.aligned ? 0.5 : 0;
    Real corner[2];
    Real extent[2];
    Real poison = problem.rotated ? row[5] * 0 : 0;
    for (int axis = kY; axis <= kX; ++axis) {
      corner[axis] = (row[2 - axis] * scale) - shift;
      extent[axis] = row[4 - axis] * scale;
      if (!problem.rotated) extent[axis] = extent[axis] - shift - corner[axis];
      poison += (extent[axis] * 0) + (corner[axis] * 0);
      if (!problem.aligned) extent[axis] = std::fmax(extent[axis], Real{1});
    }
    if (poison != 0) return;
    if (problem.rotated) {
      const Real angle = problem.clockwise ? row[5] : -row[5];
      cos = std::cos(angle);
      sin = std::sin(angle);
      for (int axis = kY; axis <= kX; ++axis) {
        origin[axis] = corner[axis];
        corner[axis] = -extent[axis] / 2;
      }
    }
    for (int axis = kY; axis <= kX; ++axis) divide(problem, axis, corner[axis], extent[axis]);
    share = 1 / std::fmax(axes[kY].samples * axes[kX].samples, Real{1});
  }

  // Where a point of the image lies along one of the box's axes.
  template <class Wide>
  BEVOPS_HOST_DEVICE Wide along(int axis, Wide y, Wide x) const {
    y -= origin[kY];
    x -= origin[kX];
    return axis == kX ? (x * cos) + (y * sin) : (y * cos) - (x * sin);
  }

  BEVOPS_HOST_DEVICE bool is_finite() const { return !std::isnan(share); }
  BEVOPS_HOST_DEVICE int64_t points_per_bin() const { return axes[kY].window * axes[kX].window; }

  GridAxis<Real> axes[2];
  Real origin[2] = {};
  Real cos = 1;
  Real sin = 0;
  Real share = std::numeric_limits<Real>::quiet_NaN();  // of each sample in its bin's mean

 private:
  BEVOPS_HOST_DEVICE void divide(const RoiProblem& problem, int axis, Real start, Real extent) {
    GridAxis<Real>& side = axes[axis];
    side.start = start;
    side.bin_size = extent / static_cast<Real>(problem.bins[axis]);
    if (problem.ratio > 0) {
      side.samples = static_cast<Real>(problem.ratio);
      side.window = problem.ratio;
      return;
    }
    // Samples are then more than half a pixel apart, unless a bin has one.
    side.samples = std::fmax(std::ceil(side.bin_size), Real{0});
    const Real half[2] = {static_cast<Real>(problem.size[kY]) / 2,
                          static_cast<Real>(problem.size[kX]) / 2};
    const Real reach =
        ((half[axis] + 2) * std::fabs(cos)) + ((half[1 - axis] + 2) * std::fabs(sin));
    side.nearest = along(axis, half[kY], half[kX]) - reach;
    side.window = static_cast<int64_t>(std::fmin(side.samples, (4 * reach) + 4));
  }
};

}  // namespace bevops::roi
