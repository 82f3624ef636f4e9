// From a normalised location to a point of its level. CPU and CUDA both include this.
#include "ops/sampling/common/bilinear.inc"

// Whether aggregation keeps a location. It keeps NaN, which then shows in the output.
template <class V>
BEVOPS_LANEWISE auto is_in_view(V x, V y) {
  return Or(Or(IsNaN(x), IsNaN(y)), And(Min(x, y) > splat<V>(0), Max(x, y) < splat<V>(1)));
}

template <class V>
BEVOPS_LANEWISE BilinearPoint<V> point_in_level(const LevelBounds<V>& level, V x, V y, V weight) {
  const auto along = [](V coordinate, V size) BEVOPS_LAMBDA {
    return AxisPosition<V>{coordinate, (made_finite(coordinate) * size) - splat<V>(0.5), size};
  };
  return {level, along(x, level.width), along(y, level.height), weight};
}
