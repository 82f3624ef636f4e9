// From a weighted point to four taps, and back to its gradient. CPU and CUDA both include this,
// after level_bounds.inc.
#include "ops/sampling/common/taps.inc"

template <class V>
class BilinearPoint {
 public:
  BEVOPS_LANEWISE BilinearPoint(const LevelBounds<V>& level, const AxisPosition<V>& x,
                                const AxisPosition<V>& y, V weight)
      : level_(level), x_(along(x, level.width)), y_(along(y, level.height)), weight_(weight) {}

  // Keys are whole numbers, or -1 outside the level.
  BEVOPS_LANEWISE void find_taps(V (&key)[kTapsPerPoint], V (&weight)[kTapsPerPoint]) const {
    constexpr Interpolator<Lane<V>, 2> kLinear(0);
    V weight_x[2];
    V weight_y[2];
    evaluate(kLinear.weights, x_, weight_x);
    evaluate(kLinear.weights, y_, weight_y);
    BEVOPS_UNROLL
    for (int tap = 0; tap < kTapsPerPoint; ++tap) {
      const V line = y_.pixel[tap / 2];
      const V column = x_.pixel[tap % 2];
      const auto outside = Min(line, column) < splat<V>(0);
      key[tap] = IfThenElse(outside, splat<V>(-1), level_.key(line, column));
      // An outside tap reads zeros, which an infinite weight would turn into NaN.
      weight[tap] = weight_x[tap % 2] * (weight_y[tap / 2] * IfThenZeroElse(outside, weight_));
    }
  }

  // From each tap's row times the output's gradient. The factor is the point's weight.
  BEVOPS_LANEWISE SampleGradient<V> gradient(const V (&products)[kTapsPerPoint]) const {
    constexpr Interpolator<Lane<V>, 2> kLinear(0);
    const SampleGradient<V> grad =
        find_sample_gradient(kLinear, kLinear, x_, y_,
                             [&](int j, int i) BEVOPS_LAMBDA { return products[(2 * j) + i]; });
    const auto outside =
        Min(Max(x_.pixel[0], x_.pixel[1]), Max(y_.pixel[0], y_.pixel[1])) < splat<V>(0);
    const V weight = IfThenZeroElse(outside, weight_);
    return {grad.x * weight, grad.y * weight, grad.factor};
  }

 private:
  static BEVOPS_LANEWISE AxisTaps<V, 2> along(const AxisPosition<V>& position, V size) {
    return taps_around<2>(position, size - splat<V>(1),
                          [](V pixel) BEVOPS_LAMBDA { return pixel; });
  }

  LevelBounds<V> level_;
  AxisTaps<V, 2> x_, y_;
  V weight_;
};
