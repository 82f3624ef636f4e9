// From grid coordinates to taps, and back to their gradient. CPU and CUDA both include this.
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

// One sample of an image or a volume. Taps are numbered with x fastest.
template <class V, int kTaps, int kRank>
class GridPoint {
  using Axes = grid_sampling::Axes<Lane<V>, kTaps, kRank>;

 public:
  BEVOPS_LANEWISE GridPoint(const Axes& axes, const V (&coordinates)[kRank])
      : axes_(axes),
        x_(find_axis_taps(axes.x, coordinates[0])),
        y_(find_axis_taps(axes.y, coordinates[1])),
        z_(kRank == 3 ? find_axis_taps(axes.z, coordinates[kRank - 1]) : x_) {}

  // Calls visit(tap, row, a number that is negative if the tap is outside, weight). integer(v)
  // makes indices of whole numbers, and set(n) of a size.
  template <class Integer, class Set, class Visit>
  BEVOPS_LANEWISE void for_each_tap(Integer integer, Set set, Visit visit) const {
    V weight_x[kTaps];
    V weight_y[kTaps];
    V weight_z[kTaps];  // NOLINT(misc-const-correctness): only a volume writes them
    evaluate(axes_.x.weights, x_, weight_x);
    evaluate(axes_.y.weights, y_, weight_y);
    if constexpr (kRank == 3) evaluate(axes_.z.weights, z_, weight_z);
    BEVOPS_UNROLL
    for (int tap = 0; tap < Axes::kTapsPerSample; ++tap) {
      const int i = tap % kTaps;
      const int j = tap / kTaps % kTaps;
      const auto column = integer(x_.pixel[i]);
      auto line = integer(y_.pixel[j]);
      auto signs = line | column;
      V weight = weight_y[j];
      if constexpr (kRank == 3) {
        const auto plane = integer(z_.pixel[tap / kTaps / kTaps]);
        signs = signs | plane;
        line = (plane * set(axes_.height)) + line;
        weight = weight * weight_z[tap / kTaps / kTaps];
      }
      visit(tap, (line * set(axes_.width)) + column, signs, weight_x[i] * weight);
    }
  }

  // product(tap) is the output's gradient times the tap's pixel.
  template <class Product>
  BEVOPS_LANEWISE void find_gradient(Product product, V (&grad)[kRank]) const {
    const auto in_plane = [&](int plane) BEVOPS_LAMBDA {
      return find_sample_gradient(axes_.x, axes_.y, x_, y_, [&](int j, int i) BEVOPS_LAMBDA {
        const V found = product((((plane * kTaps) + j) * kTaps) + i);
        return kRank == 3 ? IfThenElseZero(z_.pixel[plane] >= splat<V>(0), found) : found;
      });
    };
    if constexpr (kRank == 2) {
      const SampleGradient<V> flat = in_plane(0);
      grad[0] = flat.x;
      grad[1] = flat.y;
    } else {
      V weight[kTaps];
      V slope[kTaps];
      evaluate(axes_.z.weights, z_, weight);
      evaluate(axes_.z.slopes, z_, slope);
      grad[0] = grad[1] = grad[2] = splat<V>(0);
      BEVOPS_UNROLL
      for (int plane = 0; plane < kTaps; ++plane) {
        const SampleGradient<V> flat = in_plane(plane);
        grad[0] = MulAdd(weight[plane], flat.x, grad[0]);
        grad[1] = MulAdd(weight[plane], flat.y, grad[1]);
        grad[2] = MulAdd(slope[plane], flat.factor, grad[2]);
      }
    }
  }

 private:
  const Axes& axes_;
  AxisTaps<V, kTaps> x_, y_, z_;
};
