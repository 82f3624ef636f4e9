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

template <class Real, int kTaps>
struct Axes {
  Axes(const ArraySpec& input, const GridSampleOptions& options)
      : x(input.shape[3], options.derivative_x, options),
        y(input.shape[2], options.derivative_y, options) {}

  Axis<Real, kTaps> x;
  Axis<Real, kTaps> y;
};

}  // namespace bevops::grid_sampling
