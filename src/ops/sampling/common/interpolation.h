// The weights of nearest, linear and cubic interpolation along one axis.
#pragma once

#include <algorithm>

#include "core/arithmetic.h"

namespace bevops {

inline constexpr int kTapsPerPoint = 4;  // of a bilinear one

// Each tap's weight, as a polynomial in how far the sample lies past a pixel.
template <class Real, int kTaps>
struct TapPolynomials {
  static constexpr int kTerms = std::max(kTaps, 2);

  Real coefficient[kTaps][kTerms];  // lowest power first
  int derivative;
};

template <class Real, int kTaps>
BEVOPS_HOST_DEVICE constexpr TapPolynomials<Real, kTaps> tap_polynomials(int derivative) {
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
struct Interpolator {
  BEVOPS_HOST_DEVICE constexpr explicit Interpolator(int derivative)
      : weights(tap_polynomials<Real, kTaps>(derivative)),
        slopes(tap_polynomials<Real, kTaps>(derivative + 1)) {}

  TapPolynomials<Real, kTaps> weights;
  TapPolynomials<Real, kTaps> slopes;  // the weights' derivatives
};

}  // namespace bevops
