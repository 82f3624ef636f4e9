// From a position to pixels and weights along one axis. CPU and CUDA both include this.

template <class V, int kTaps>
struct AxisTaps {
  V pixel[kTaps];  // whole numbers; -1 outside the image
  V fraction;      // how far the sample lies past a pixel; NaN if the coordinate is
  V rate;          // the derivative of `fraction` by the coordinate
};

// NaN becomes 0. Beyond the limit every number is whole, so nothing is lost by stopping there.
template <class V>
BEVOPS_LANEWISE V made_finite(V coordinate) {
  const V limit = splat<V>(sizeof(Lane<V>) == 4 ? 0x1p24 : 0x1p53);
  return Min(Max(IfThenZeroElse(IsNaN(coordinate), coordinate), Neg(limit)), limit);
}

template <class V>
struct AxisPosition {
  V coordinate;  // as it was given
  V pixels;      // always finite
  V rate;        // the derivative of `pixels` by `coordinate`
};

// pad(pixel) may move a tap into the image, whose last pixel is `last`.
template <int kTaps, class V, class Pad>
BEVOPS_LANEWISE AxisTaps<V, kTaps> taps_around(const AxisPosition<V>& position, V last, Pad pad) {
  AxisTaps<V, kTaps> taps;
  const auto is_nan = IsNaN(position.coordinate);
  const V outside = splat<V>(-1);
  const V whole = kTaps == 1 ? Round(position.pixels) : Floor(position.pixels);
  last = IfThenElse(is_nan, outside, last);
  taps.fraction = IfThenElse(is_nan, position.coordinate, position.pixels - whole);
  taps.rate = position.rate;
  BEVOPS_UNROLL
  for (int i = 0; i < kTaps; ++i) {
    const V pixel = pad(whole + splat<V>(kTaps == 4 ? i - 1 : i));
    taps.pixel[i] = IfThenElse(pixel <= last, Max(pixel, outside), outside);
  }
  return taps;
}

template <class V, int kTaps>
BEVOPS_LANEWISE void evaluate(const TapPolynomials<Lane<V>, kTaps>& polynomials,
                              const AxisTaps<V, kTaps>& taps, V (&weight)[kTaps]) {
  constexpr int kTerms = TapPolynomials<Lane<V>, kTaps>::kTerms;
  BEVOPS_UNROLL
  for (int i = 0; i < kTaps; ++i) {
    weight[i] = splat<V>(polynomials.coefficient[i][kTerms - 1]);
    BEVOPS_UNROLL
    for (int power = kTerms - 2; power >= 0; --power) {
      weight[i] = MulAdd(weight[i], taps.fraction, splat<V>(polynomials.coefficient[i][power]));
    }
  }
  for (int order = 0; order < polynomials.derivative; ++order) {
    BEVOPS_UNROLL
    for (V& each : weight) each = each * taps.rate;
  }
}

// The gradients of a sample's two coordinates, and of a factor on the whole sample.
template <class V>
struct SampleGradient {
  V x, y, factor;
};

// product(j, i) is the output's gradient times the pixel in tap row j and tap column i.
template <class V, int kTaps, class Product>
BEVOPS_LANEWISE SampleGradient<V> find_sample_gradient(const Interpolator<Lane<V>, kTaps>& along_x,
                                                       const Interpolator<Lane<V>, kTaps>& along_y,
                                                       const AxisTaps<V, kTaps>& x,
                                                       const AxisTaps<V, kTaps>& y,
                                                       Product product) {
  V weight_x[kTaps];
  V weight_y[kTaps];
  V slope_x[kTaps];
  V slope_y[kTaps];
  evaluate(along_x.weights, x, weight_x);
  evaluate(along_y.weights, y, weight_y);
  evaluate(along_x.slopes, x, slope_x);
  evaluate(along_y.slopes, y, slope_y);
  const V zero = splat<V>(0);
  SampleGradient<V> grad{zero, zero, zero};
  BEVOPS_UNROLL
  for (int j = 0; j < kTaps; ++j) {
    V level = zero;
    V slope = zero;
    BEVOPS_UNROLL
    for (int i = 0; i < kTaps; ++i) {
      const V tap = IfThenElseZero(Min(x.pixel[i], y.pixel[j]) >= zero, product(j, i));
      level = MulAdd(weight_x[i], tap, level);
      slope = MulAdd(slope_x[i], tap, slope);
    }
    grad.x = MulAdd(weight_y[j], slope, grad.x);
    grad.y = MulAdd(slope_y[j], level, grad.y);
    grad.factor = MulAdd(weight_y[j], level, grad.factor);
  }
  return grad;
}
