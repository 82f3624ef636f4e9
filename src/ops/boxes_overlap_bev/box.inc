// From a row of numbers to a box. CPU and CUDA both include this, and call it in double.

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

// Taylor's series for the cosine (kFirst = 0), or for the sine over its argument (kFirst = 1).
// Nine terms reach double precision within an eighth of a turn.
template <int kFirst, class V>
BEVOPS_LANEWISE V alternating_series(V square) {
  V sum = splat<V>(1);
  BEVOPS_UNROLL
  for (int power = 16 + kFirst; power > 1; power -= 2) {
    sum = NegMulAdd(square * splat<V>(1.0 / (power * (power - 1))), sum, splat<V>(1));
  }
  return sum;
}

// Unlike a library's, this is the same on every back end, and exact at right angles in degrees.
template <class V>
BEVOPS_LANEWISE void sine_and_cosine(V angle, bool degrees, V& sine, V& cosine) {
  constexpr double kHalfPi = 0x1.921fb54442d18p0;
  const V quarters = Round(angle * splat<V>(degrees ? 1.0 / 90 : 1 / kHalfPi));
  V rest;
  if (degrees) {
    rest = NegMulAdd(quarters, splat<V>(90), angle) * splat<V>(kHalfPi / 90);
  } else {
    // Half of pi in two parts; the first is short enough for its product to be exact.
    rest = NegMulAdd(quarters, splat<V>(0x1.921fb544p0), angle);
    rest = NegMulAdd(quarters, splat<V>(0x1.0b4611a626331p-34), rest);
  }
  const V square = rest * rest;
  const V s = rest * alternating_series<1>(square);
  const V c = alternating_series<0>(square);
  // A box is the same after half a turn, so only an odd number of quarters matters.
  const V halves = quarters * splat<V>(0.5);
  const auto even = halves == Floor(halves);
  sine = IfThenElse(even, s, c);
  cosine = IfThenElse(even, c, Neg(s));
}

template <class V>
BEVOPS_LANEWISE Box<V> read_box(const box_overlap::BoxReading& reading, V x, V y, V extent_x,
                                V extent_y, V angle) {
  const V half = splat<V>(0.5);
  const V zero = splat<V>(0);
  if (reading.corners) {
    extent_x = extent_x - x;
    extent_y = extent_y - y;
    x = MulAdd(extent_x, half, x);
    y = MulAdd(extent_y, half, y);
  }
  Box<V> box;
  // Zero times a number is zero only if the number is finite.
  const V poison = MulAdd(
      x, zero, MulAdd(y, zero, MulAdd(extent_x, zero, MulAdd(extent_y, zero, angle * zero))));
  box.x = x + poison;
  box.y = y;
  box.x_rest = box.y_rest = zero;
  box.half_width = MulAdd(Abs(extent_x), half, splat<V>(reading.growth));
  box.half_height = MulAdd(Abs(extent_y), half, splat<V>(reading.growth));
  sine_and_cosine(angle * splat<V>(reading.turn), reading.degrees, box.sin, box.cos);

  // Generous by what float may lose of the size and of the centre, and clear of underflow.
  const V exact = Sqrt(MulAdd(box.half_width, box.half_width, box.half_height * box.half_height));
  box.radius =
      MulAdd(exact, splat<V>(1 + 1e-5), MulAdd(Abs(x) + Abs(y), splat<V>(1e-7), splat<V>(1e-15)));
  return box;
}

// `narrow` and `widen` convert between the lanes of the two types.
template <class V, class Narrow, class Widen>
BEVOPS_LANEWISE auto to_float_box(const Box<V>& box, Narrow narrow, Widen widen) {
  Box<decltype(narrow(box.x))> result;
  result.x = narrow(box.x);
  result.y = narrow(box.y);
  result.radius = narrow(box.radius);
  result.half_width = narrow(box.half_width);
  result.half_height = narrow(box.half_height);
  result.cos = narrow(box.cos);
  result.sin = narrow(box.sin);
  result.x_rest = narrow(box.x - widen(result.x));
  result.y_rest = narrow(box.y - widen(result.y));
  return result;
}
