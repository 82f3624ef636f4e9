// A moved tap as a point of its image. CPU and CUDA both include this, after level_bounds.inc.
#include "ops/sampling/common/bilinear.inc"

// `y` and `x` are in pixels.
template <class V>
BEVOPS_LANEWISE BilinearPoint<V> moved_tap(const LevelBounds<V>& image, V y, V x, V mask) {
  const V one = splat<V>(1);
  return {image, {x, made_finite(x), one}, {y, made_finite(y), one}, mask};
}
