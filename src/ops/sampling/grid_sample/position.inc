// From a grid coordinate to pixels along one axis. CPU and CUDA both include this.
#include "ops/sampling/common/taps.inc"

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
  const V finite = made_finite(coordinate);
  // NOLINTNEXTLINE(misc-const-correctness)
  AxisPosition<V> position{coordinate,
                           ((finite + splat<V>(1)) * splat<V>(axis.scale)) + splat<V>(axis.edge),
                           IfThenElseZero(finite == coordinate, splat<V>(axis.scale))};
  // Bicubic sampling pads each tap; the other modes pad the position.
  if constexpr (kTaps < 4) position.pixels = apply_padding(axis, position.pixels, position.rate);
  return taps_around<kTaps>(position, splat<V>(axis.last), [&](V pixel) BEVOPS_LAMBDA {
    V ignored = splat<V>(0);
    return kTaps == 4 ? apply_padding(axis, pixel, ignored) : pixel;
  });
}
