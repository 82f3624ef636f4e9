// From a grid coordinate to pixels and weights along one axis. CPU and CUDA both include this.

template <class V, int kTaps>
struct AxisTaps {
  V pixel[kTaps];  // whole numbers; -1 outside the image
  V fraction;      // how far the sample lies past a pixel; NaN if the coordinate is
  V rate;          // the derivative of `fraction` by the coordinate
};

// Folds a position into the image. `rate` changes sign where the image runs backwards.
template <class V, class Axis>
BEVOPS_LANEWISE V reflect(const Axis& axis, V position, V& rate) {
  const V period = splat<V>(axis.period);
  const V offset = position - splat<V>(axis.edge);
  const V distance = Abs(offset);
  const V forwards = NegMulAdd(Floor(distance / period), period, distance);
  const V backwards = period - forwards;
  rate = IfThenElse(Xor(offset < splat<V>(0), backwards < forwards), Neg(rate), rate);
  return Min(forwards, backwards) + splat<V>(axis.edge);
}

template <class V, class Axis>
BEVOPS_LANEWISE V apply_padding(const Axis& axis, V position, V& rate) {
  if (axis.padding == Padding::kZeros) return position;
  if (axis.padding == Padding::kReflection) position = reflect(axis, position, rate);
  const V zero = splat<V>(0);
  const V last = splat<V>(axis.last);
  rate = IfThenElseZero(And(position > zero, position < last), rate);
  return Min(Max(position, zero), last);
}

template <class V, int kTaps>
BEVOPS_LANEWISE AxisTaps<V, kTaps> find_axis_taps(const grid_sampling::Axis<Lane<V>, kTaps>& axis,
                                                  V coordinate) {
  AxisTaps<V, kTaps> taps;
  const V zero = splat<V>(0);
  const auto is_nan = IsNaN(coordinate);
  // Beyond this limit every number is whole, so nothing is lost by stopping there.
  const V limit = splat<V>(sizeof(Lane<V>) == 4 ? 0x1p24 : 0x1p53);
  const V bounded = Min(Max(IfThenElse(is_nan, zero, coordinate), Neg(limit)), limit);
  V position = ((bounded + splat<V>(1)) * splat<V>(axis.scale)) + splat<V>(axis.edge);
  taps.rate = IfThenElseZero(bounded == coordinate, splat<V>(axis.scale));

  // Bicubic sampling pads each tap; the other modes pad the position.
  if constexpr (kTaps < 4) position = apply_padding(axis, position, taps.rate);
  const V whole = kTaps == 1 ? Round(position) : Floor(position);
  const V last = IfThenElse(is_nan, splat<V>(-1), splat<V>(axis.last));
  taps.fraction = IfThenElse(is_nan, coordinate, position - whole);
  BEVOPS_UNROLL
  for (int i = 0; i < kTaps; ++i) {
    V pixel = whole + splat<V>(kTaps == 4 ? i - 1 : i);
    V ignored = zero;
    if constexpr (kTaps == 4) pixel = apply_padding(axis, pixel, ignored);
    taps.pixel[i] = IfThenElse(pixel <= last, Max(pixel, splat<V>(-1)), splat<V>(-1));
  }
  return taps;
}

template <class V, int kTaps>
BEVOPS_LANEWISE void evaluate(const grid_sampling::TapPolynomials<Lane<V>, kTaps>& polynomials,
                              const AxisTaps<V, kTaps>& taps, V (&weight)[kTaps]) {
  constexpr int kTerms = grid_sampling::TapPolynomials<Lane<V>, kTaps>::kTerms;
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

// product(j, i) is the output's gradient times the pixel in tap row j and tap column i.
template <class V, int kTaps, class Product>
BEVOPS_LANEWISE void find_grid_gradient(const grid_sampling::Axes<Lane<V>, kTaps>& axes,
                                        const AxisTaps<V, kTaps>& x, const AxisTaps<V, kTaps>& y,
                                        Product product, V& grad_x, V& grad_y) {
  V weight_x[kTaps];
  V weight_y[kTaps];
  V slope_x[kTaps];
  V slope_y[kTaps];
  evaluate(axes.x.weights, x, weight_x);
  evaluate(axes.y.weights, y, weight_y);
  evaluate(axes.x.slopes, x, slope_x);
  evaluate(axes.y.slopes, y, slope_y);
  const V zero = splat<V>(0);
  grad_x = grad_y = zero;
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
    grad_x = MulAdd(weight_y[j], slope, grad_x);
    grad_y = MulAdd(slope_y[j], level, grad_y);
  }
}
