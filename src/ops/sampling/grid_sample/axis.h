// The constants of sampling along one axis of the image, worked out once per call.
#pragma once

#include <algorithm>
#include <cstdint>

#include "bevops/grid_sample.h"
#include "ops/sampling/common/interpolation.h"

namespace bevops::grid_sampling {

template <class Real, int kTaps>
struct Axis : Interpolator<Real, kTaps> {
  Axis(int64_t size, int64_t derivative, const GridSampleOptions& options)
      : Interpolator<Real, kTaps>(static_cast<int>(derivative)),
        padding(options.padding_mode),
        last(static_cast<Real>(size - 1)),
        scale((options.align_corners ? last : last + 1) / 2),
        edge(options.align_corners ? 0 : Real{-0.5}),
        period(std::max<Real>(4 * scale, 1)) {}

  Padding padding;
  Real last;    // the last pixel
  Real scale;   // pixels per unit of the grid
  Real edge;    // where grid coordinate -1 lies
  Real period;  // of the reflected image
};

// Of an image, whose rank is 2, or of a volume.
template <class Real, int kTaps, int kRank>
struct Axes {
  static constexpr int kPlanes = kRank == 3 ? kTaps : 1;
  static constexpr int kTapsPerSample = kPlanes * kTaps * kTaps;

  Axes(const ArraySpec& input, const GridSampleOptions& options)
      : width(input.shape[kRank + 1]),
        height(input.shape[kRank]),
        x(width, options.derivative_x, options),
        y(height, options.derivative_y, options),
        z(input.shape[2], options.derivative_z, options) {}

  int64_t width, height;
  Axis<Real, kTaps> x, y, z;
};

}  // namespace bevops::grid_sampling
