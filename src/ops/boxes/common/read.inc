// From a row of numbers to a box. CPU and CUDA both include this after box.inc. The fields
// of a row that the reading does not use are 0.

// Taylor's series for the cosine (kPower = 0), or for the sine over its argument (kPower = 1), from
// the term of that power on. Within an eighth of a turn, nine terms reach double precision
// and six reach float's.
template <int kPower, class V>
BEVOPS_LANEWISE V alternating_series(V square) {
  constexpr double kFactorial = [] {
    double product = 1;
    for (int factor = 2; factor <= kPower; ++factor) product *= factor;
    return product;
  }();
  const V term = splat<V>(1 / kFactorial);
  if constexpr (kPower >= (sizeof(Lane<V>) == 8 ? 16 : 10)) {
    return term;
  } else {
    return NegMulAdd(square, alternating_series<kPower + 2>(square), term);
  }
}

inline constexpr double kHalfPi = 0x1.921fb54442d18p0;

template <class V>
BEVOPS_LANEWISE V quarter_turns(V angle, bool degrees) {
  return Round(angle * splat<V>(degrees ? 1.0 / 90 : 1 / kHalfPi));
}

// Unlike a library's, this is the same on every back end, and exact at right angles in degrees.
template <class V>
BEVOPS_LANEWISE void sine_and_cosine(V angle, bool degrees, V& sine, V& cosine) {
  const V quarters = quarter_turns(angle, degrees);
  V rest;
  if (degrees) {
    rest = NegMulAdd(quarters, splat<V>(90), angle) * splat<V>(kHalfPi / 90);
  } else if constexpr (sizeof(Lane<V>) == 4) {
    // Only CUDA reads in float, and its products are always fused.
    constexpr auto kRounded = static_cast<float>(kHalfPi);
    rest = NegMulAdd(quarters, splat<V>(kHalfPi - kRounded),
                     NegMulAdd(quarters, splat<V>(kRounded), angle));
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

// -1 if read_box drops half a turn from this angle, and else 1.
template <class V>
BEVOPS_LANEWISE V facing_of(const rotated::BoxReading& reading, V angle) {
  const V turns = quarter_turns(angle * splat<V>(reading.turn), reading.degrees) * splat<V>(0.25);
  return IfThenElse(turns - Floor(turns) >= splat<V>(0.5), splat<V>(-1), splat<V>(1));
}

template <class V>
BEVOPS_LANEWISE Box<V> read_box(const rotated::BoxReading& reading, const BoxRow<V>& row) {
  const V half = splat<V>(0.5);
  const V zero = splat<V>(0);
  V x = row.at[rotated::kX];
  V y = row.at[rotated::kY];
  V extent_x = row.at[rotated::kExtentX];
  V extent_y = row.at[rotated::kExtentY];
  if (reading.corners) {
    extent_x = extent_x - x;
    extent_y = extent_y - y;
    x = MulAdd(extent_x, half, x);
    y = MulAdd(extent_y, half, y);
  }
  Box<V> box;
  box.x = x + poison_of(row);
  box.y = y;
  box.x_rest = box.y_rest = zero;
  box.half_width = MulAdd(Abs(extent_x), half, splat<V>(reading.growth));
  box.half_height = MulAdd(Abs(extent_y), half, splat<V>(reading.growth));
  sine_and_cosine(row.at[rotated::kAngle] * splat<V>(reading.turn), reading.degrees, box.sin,
                  box.cos);

  // Generous by what float may lose of the size and of the centre, and clear of underflow.
  const V exact = Sqrt(MulAdd(box.half_width, box.half_width, box.half_height * box.half_height));
  box.radius =
      MulAdd(exact, splat<V>(1 + 1e-5), MulAdd(Abs(x) + Abs(y), splat<V>(1e-7), splat<V>(1e-15)));
  return box;
}

template <class V>
BEVOPS_LANEWISE BoxHeight<V> read_height(const rotated::BoxReading& reading, const BoxRow<V>& row) {
  const V zero = splat<V>(0);
  const V z = row.at[rotated::kZ];
  const V extent = row.at[rotated::kExtentZ];
  if (reading.corners) return {Min(z, extent), Max(z, extent), zero, zero};
  if (reading.from_bottom) return {z, z + Abs(extent), zero, zero};
  const V half_depth = Abs(extent) * splat<V>(0.5);
  return {z - half_depth, z + half_depth, zero, zero};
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

template <class V, class Narrow, class Widen>
BEVOPS_LANEWISE auto to_float_height(const BoxHeight<V>& height, Narrow narrow, Widen widen) {
  const V largest = splat<V>(std::numeric_limits<float>::max());
  const V bottom = clamp_to(height.bottom, largest);
  const V top = clamp_to(height.top, largest);
  return BoxHeight<decltype(narrow(top))>{narrow(bottom), narrow(top),
                                          narrow(bottom - widen(narrow(bottom))),
                                          narrow(top - widen(narrow(top)))};
}
