// The slopes of a pair's overlap as its first box moves. CPU and CUDA both include this, after
// geometry.inc.
//
// The common area changes by the outward speed of the box's edges, integrated over the parts of
// them that lie in the other box. No such part is longer than its edge, so slopes are bounded.

// 0 below zero and 1 above. At zero, where a slope jumps, it is the mean of the two.
template <class V>
BEVOPS_LANEWISE V unit_step(V value) {
  const V zero = splat<V>(0);
  return IfThenElse(value == zero, splat<V>(0.5), IfThenElseZero(value > zero, splat<V>(1)));
}

// The strip between two opposite sides of the other box, as an edge crosses it. The edge's point t
// is in the strip where |offset + t * rate| <= bound.
template <class V>
struct Crossing {
  V bound;
  V inverse;      // of the rate; 0 if the edge is parallel to the strip
  V half_length;  // of the crossing
};

template <class V>
BEVOPS_LANEWISE Crossing<V> crossing_of(V bound, V inverse) {
  const auto parallel = Abs(inverse) > splat<V>(1e20);
  return {
      bound, IfThenZeroElse(parallel, inverse),
      IfThenElse(parallel, splat<V>(std::numeric_limits<Lane<V>>::max()), bound * Abs(inverse))};
}

// The integrals of 1 and of t over the part of an edge that lies in the other box.
template <class V>
struct EdgeMoments {
  V length;
  V moment;
};

// The edge's middle has offsets u and v from the middles of the two strips.
template <class V>
BEVOPS_LANEWISE EdgeMoments<V> moments_of(V half_length, V u, const Crossing<V>& first, V v,
                                          const Crossing<V>& second) {
  const V zero = splat<V>(0);
  const V begin = Max(Neg(half_length), Max(NegMulAdd(u, first.inverse, Neg(first.half_length)),
                                            NegMulAdd(v, second.inverse, Neg(second.half_length))));
  const V end = Min(half_length, Min(NegMulAdd(u, first.inverse, first.half_length),
                                     NegMulAdd(v, second.inverse, second.half_length)));
  // A parallel edge is wholly in its strip or out of it, or counts half if it lies along a side.
  const V room = IfThenElse(first.inverse == zero, first.bound - Abs(u),
                            IfThenElse(second.inverse == zero, second.bound - Abs(v), splat<V>(1)));
  const V length = Max(end - begin, zero) * unit_step(room);
  return {length, length * (end + begin) * splat<V>(0.5)};
}

// Slopes are by centre, half sizes and angle, in the places of a row's fields.
template <class V>
BEVOPS_LANEWISE BoxRow<V> slopes_of_common_area(const Box<V>& own, const Box<V>& other) {
  const Placement<V> placed = place(own, other);
  const V cos = placed.cos;
  const V sin = placed.sin;
  const V over_cos = splat<V>(1) / cos;
  const V over_sin = splat<V>(1) / sin;
  const V zero = splat<V>(0);
  const V w = own.half_width;
  const V h = own.half_height;
  // Own's centre in the other's frame.
  const V u = Neg(MulAdd(placed.x, cos, placed.y * sin));
  const V v = NegMulAdd(placed.y, cos, placed.x * sin);
  const auto end_at = [&](V x) BEVOPS_LAMBDA {
    return moments_of(h, MulAdd(x, cos, u), crossing_of(other.half_width, over_sin),
                      NegMulAdd(x, sin, v), crossing_of(other.half_height, over_cos));
  };
  const auto side_at = [&](V y) BEVOPS_LAMBDA {
    return moments_of(w, MulAdd(y, sin, u), crossing_of(other.half_width, over_cos),
                      MulAdd(y, cos, v), crossing_of(other.half_height, Neg(over_sin)));
  };
  const EdgeMoments<V> front = end_at(w);
  const EdgeMoments<V> back = end_at(Neg(w));
  const EdgeMoments<V> left = side_at(h);
  const EdgeMoments<V> right = side_at(Neg(h));
  const V along = front.length - back.length;
  const V across = left.length - right.length;
  return {{NegMulAdd(across, own.sin, along * own.cos), MulAdd(across, own.cos, along * own.sin),
           zero, front.length + back.length, left.length + right.length, zero,
           (back.moment - front.moment) + (left.moment - right.moment)}};
}

template <class V>
struct PairSlopes {
  BoxRow<V> slopes;
  V separation;
};

// The slopes of `grad` times the result, for pair.a. That box is from boxes_b if `swapped`.
template <class V>
BEVOPS_LANEWISE PairSlopes<V> find_slopes(const BoxPair<V>& pair, OverlapMode mode, bool swapped,
                                          V grad) {
  const V zero = splat<V>(0);
  const Depths<V>& depths = pair.depths;
  const Overlap<V> overlap = find_overlap(pair, OverlapMode::kOverlap);
  // The result's slopes by the common size, and by the box's own.
  V by_common = grad;
  V by_own = zero;
  if (mode == OverlapMode::kIou) {
    const V scale = grad / overlap.size_of_union;
    by_own = Neg(scale * (overlap.value / overlap.size_of_union));
    by_common = scale - by_own;
  } else if (mode == OverlapMode::kIof) {
    by_common = grad / (swapped ? overlap.size_b : overlap.size_a);
    if (!swapped) by_own = Neg(by_common * (overlap.value / overlap.size_a));
  }

  BoxRow<V> slopes = slopes_of_common_area(pair.a, pair.b);
  const V by_common_area = by_common * depths.common;
  BEVOPS_UNROLL
  for (V& slope : slopes.at) slope = slope * by_common_area;
  const V by_own_sides = by_own * depths.a * splat<V>(4);
  slopes.at[rotated::kExtentX] = slopes.at[rotated::kExtentX] + (by_own_sides * pair.a.half_height);
  slopes.at[rotated::kExtentY] = slopes.at[rotated::kExtentY] + (by_own_sides * pair.a.half_width);
  slopes.at[rotated::kZ] = slopes.at[rotated::kExtentZ] = zero;
  if (pair.solid) {
    const V by_common_depth = by_common * overlap.area;
    const V top = unit_step(depths.room_above);
    const V bottom = unit_step(depths.room_below);
    slopes.at[rotated::kZ] = by_common_depth * (top - bottom);
    slopes.at[rotated::kExtentZ] =
        (by_common_depth * (top + bottom)) + (by_own * area_of(pair.a) * splat<V>(2));
  }

  const auto counts = AndNot(grad == zero, overlap.value > zero);
  BEVOPS_UNROLL
  for (V& slope : slopes.at) slope = IfThenElseZero(counts, slope);
  return {slopes, overlap.separation};
}

// From summed slopes to the gradient of the row that the box was read from.
template <class V>
BEVOPS_LANEWISE BoxRow<V> gradient_of_row(const rotated::BoxReading& reading, const BoxRow<V>& row,
                                          const BoxRow<V>& slopes) {
  const V half = splat<V>(0.5);
  const V poison = poison_of(row);
  BoxRow<V> gradient;
  BEVOPS_UNROLL
  for (int axis = rotated::kX; axis <= rotated::kZ; ++axis) {
    const int extent = rotated::kExtentX + axis;
    const V size = reading.corners ? row.at[extent] - row.at[axis] : row.at[extent];
    const bool lifts_centre = axis == rotated::kZ && reading.from_bottom;
    const V by_centre = slopes.at[axis] + poison;
    const V by_size =
        (unit_step(size) - half) * (slopes.at[extent] + (lifts_centre ? by_centre : poison));
    gradient.at[axis] = reading.corners ? (by_centre * half) - by_size : by_centre;
    gradient.at[extent] = reading.corners ? (by_centre * half) + by_size : by_size;
  }
  const double radians = reading.degrees ? std::numbers::pi / 180 : 1;
  gradient.at[rotated::kAngle] =
      MulAdd(slopes.at[rotated::kAngle], splat<V>(reading.turn * radians), poison);
  return gradient;
}
