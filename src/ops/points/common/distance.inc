// The one distance. CPU and CUDA both include this, and are built without contraction into fused
// multiply-adds, so they agree on every pair at the boundary.
//
// Rounding never reverses an order, so this sum of the gaps to a box bounds the distance to every
// point in the box exactly: a search needs no safety margin.
template <class Difference>
BEVOPS_LANEWISE auto sum_of_squares(int64_t dimensions, Difference difference) {
  const auto first = difference(0);
  auto sum = first * first;
  for (int64_t axis = 1; axis < dimensions; ++axis) {
    const auto next = difference(axis);
    sum = sum + (next * next);
  }
  return sum;
}

// Along one axis, from a point to the nearest place in a box.
template <class V>
BEVOPS_LANEWISE V gap_to_box(V point, V low, V high) {
  return point - Min(Max(point, low), high);
}

// The same to the farthest place.
template <class V>
BEVOPS_LANEWISE V reach_across_box(V point, V low, V high) {
  return Max(point - low, high - point);
}
