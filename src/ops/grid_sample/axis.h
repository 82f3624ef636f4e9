// The constants of sampling along one axis of the image, worked out once per call.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "bevops/grid_sample.h"

namespace bevops::grid_sampling {

// Each tap's weight, as a polynomial in how far the sample lies past a pixel.
template <class Real, int kTaps>
struct TapPolynomials {
  static constexpr int kTerms = std::max(kTaps, 2);

  Real coefficient[kTaps][kTerms];  // lowest power first
  int derivative;
};

template <class Real, int kTaps>
TapPolynomials<Real, kTaps> tap_polynomials(int derivative) {
  using Polynomials = TapPolynomials<Real, kTaps>;
  Polynomials result{};
  if constexpr (kTaps == 1) {
    result = {{{1, 0}}};
  } else if constexpr (kTaps == 2) {
    result = {{{1, -1}, {0, 1}}};
  } else {
    // Keys' cubic convolution, with the constant that PyTorch and OpenCV use.
    constexpr Real a = -0.75;
    result = {{{0, a, -2 * a, a},
               {1, 0, -(a + 3), a + 2},
               {0, -a, (2 * a) + 3, -(a + 2)},
               {0, 0, a, -a}}};
  }
  for (; result.derivative < derivative; ++result.derivative) {
    for (auto& terms : result.coefficient) {
      for (int power = 1; power < Polynomials::kTerms; ++power) {
        terms[power - 1] = terms[power] * static_cast<Real>(power);
      }
      terms[Polynomials::kTerms - 1] = 0;
    }
  }
  return result;
}

template <class Real, int kTaps>
struct Axis {
  Axis(int64_t size, int64_t derivative, const GridSampleOptions& options)
      : padding(options.padding_mode),
        last(static_cast<Real>(size - 1)),
        scale((options.align_corners ? last : last + 1) / 2),
        edge(options.align_corners ? 0 : Real{-0.5}),
        period(std::max<Real>(4 * scale, 1)),
        weights(tap_polynomials<Real, kTaps>(static_cast<int>(derivative))),
        slopes(tap_polynomials<Real, kTaps>(static_cast<int>(derivative) + 1)) {}

  Padding padding;
  Real last;    // the last pixel
  Real scale;   // pixels per unit of the grid
  Real edge;    // where grid coordinate -1 lies
  Real period;  // of the reflected image
  TapPolynomials<Real, kTaps> weights;
  TapPolynomials<Real, kTaps> slopes;  // the weights' derivatives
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
