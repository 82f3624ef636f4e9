// Whether one box suppresses another. CPU and CUDA both include this, after geometry.inc.

// What is known of a box, or of a group of boxes, without measuring it.
template <class V>
struct Outline {
  BoxBounds<V> bounds;
  V area;  // of the smallest box
};

template <class V>
BEVOPS_LANEWISE Outline<V> outline_of(const Box<V>& box) {
  // Capped, so that sums of areas stay finite.
  return {bounds_of(box), Min(area_of(box), splat<V>(std::numeric_limits<Lane<V>>::max() / 4))};
}

// An IoU above t needs a common area above t / (1 + t) of the sum of the areas. The common area is
// no larger than the box's own, nor than the bounds have in common.
template <class V>
BEVOPS_LANEWISE auto may_exceed(const Outline<V>& box, const Outline<V>& others, V share_of_areas) {
  const V zero = splat<V>(0);
  const V width =
      Min(box.bounds.high_x, others.bounds.high_x) - Max(box.bounds.low_x, others.bounds.low_x);
  const V height =
      Min(box.bounds.high_y, others.bounds.high_y) - Max(box.bounds.low_y, others.bounds.low_y);
  const V needed = MulAdd(box.area + others.area, share_of_areas,
                          splat<V>(-std::numeric_limits<Lane<V>>::min()));
  return And(Min(width, height) > zero, Min(width * height, box.area) >= needed);
}

// A little low, for what the test above loses to rounding.
inline double share_of_areas_for(double threshold) {
  return threshold / (1 + threshold) * (1 - 1e-5);
}

// Whether an IoU in float may lie on the wrong side of the threshold.
template <class V>
BEVOPS_LANEWISE auto is_too_close(const BoxPair<V>& pair, const Overlap<V>& overlap, V threshold) {
  const auto near = splat<V>(2e-5) > Abs(overlap.value - threshold);
  return Or(needs_double(pair, overlap.separation), And(near, splat<V>(0) > overlap.separation));
}
