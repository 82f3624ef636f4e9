// A box, ready to be measured. CPU and CUDA both include this.

template <class V>
struct Box {
  V x;  // NaN if any of the box's numbers is not finite
  V y;
  V radius;  // of a circle round (x, y) that holds the box
  V half_width;
  V half_height;
  V cos;
  V sin;
  V x_rest;  // what rounding the centre to float lost; 0 in double
  V y_rest;
};

template <class V>
struct BoxHeight {
  V bottom;
  V top;
  V bottom_rest;  // as in Box
  V top_rest;
};

// A number for each rotated::Field.
template <class V>
struct BoxRow {
  V at[rotated::kFields];
};

// 0, or NaN if a number of the row is not finite.
template <class V>
BEVOPS_LANEWISE V poison_of(const BoxRow<V>& row) {
  const V zero = splat<V>(0);
  V poison = zero;
  BEVOPS_UNROLL
  for (const V number : row.at) poison = MulAdd(number, zero, poison);
  return poison;
}

template <class V>
BEVOPS_LANEWISE V area_of(const Box<V>& box) {
  return splat<V>(4) * box.half_width * box.half_height;
}

template <class V>
BEVOPS_LANEWISE V clamp_to(V value, V bound) {
  return Min(Max(value, Neg(bound)), bound);
}

// A rectangle along the axes. It is empty if its low ends lie above its high ones.
template <class V>
struct BoxBounds {
  V low_x;
  V low_y;
  V high_x;
  V high_y;
};

// Finite, and generous by what rounding may lose. Empty if the box has no area or is not finite.
template <class V>
BEVOPS_LANEWISE BoxBounds<V> bounds_of(const Box<V>& box) {
  using Limits = std::numeric_limits<Lane<V>>;
  const V largest = splat<V>(Limits::max());
  const auto has_area = AndNot(IsNaN(box.x), Min(box.half_width, box.half_height) > splat<V>(0));
  const V slack = MulAdd((Abs(box.x) + Abs(box.y)) + (box.half_width + box.half_height),
                         splat<V>(4 * Limits::epsilon()), splat<V>(Limits::min()));
  const V x = MulAdd(box.half_width, Abs(box.cos), MulAdd(box.half_height, Abs(box.sin), slack));
  const V y = MulAdd(box.half_width, Abs(box.sin), MulAdd(box.half_height, Abs(box.cos), slack));
  return {IfThenElse(has_area, Max(box.x - x, Neg(largest)), largest),
          IfThenElse(has_area, Max(box.y - y, Neg(largest)), largest),
          IfThenElse(has_area, Min(box.x + x, largest), Neg(largest)),
          IfThenElse(has_area, Min(box.y + y, largest), Neg(largest))};
}

template <class V>
BEVOPS_LANEWISE auto bounds_meet(const BoxBounds<V>& a, const BoxBounds<V>& b) {
  return And(And(a.low_x <= b.high_x, b.low_x <= a.high_x),
             And(a.low_y <= b.high_y, b.low_y <= a.high_y));
}
