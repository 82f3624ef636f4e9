// Whether a box holds a point. CPU and CUDA both include this, after box.inc.

// A point in a box's own frame.
template <class V>
struct LocalPoint {
  BEVOPS_LANEWISE LocalPoint(const Box<V>& box, V x, V y) {
    const V dx = (x - box.x) - box.x_rest;
    const V dy = (y - box.y) - box.y_rest;
    u = MulAdd(dx, box.cos, dy * box.sin);
    v = NegMulAdd(dx, box.sin, dy * box.cos);
  }

  V u, v;
};

// How far the point lies beyond the box's sides, seen from above; negative within them.
template <class V>
BEVOPS_LANEWISE V beyond_sides(const Box<V>& box, V x, V y) {
  const LocalPoint<V> local(box, x, y);
  return Max(Abs(local.u) - box.half_width, Abs(local.v) - box.half_height);
}

// Whether float has surely found the right sign for that distance.
template <class V>
BEVOPS_LANEWISE auto is_clear_of_sides(const Box<V>& box, V beyond) {
  return Abs(beyond) > box.radius * splat<V>(1e-6);
}

// Exact, since a rest is smaller than the step between two floats.
template <class V>
BEVOPS_LANEWISE auto is_between_faces(const BoxHeight<V>& height, V z) {
  return And(z - height.bottom >= height.bottom_rest, height.top_rest >= z - height.top);
}
