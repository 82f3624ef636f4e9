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

// The points t of an edge, from `begin` to `end`, that lie in the other box.
template <class V>
struct EdgePart {
  V begin;
  V end;
  V weight;  // a half if the edge lies along one of the other's
};

// Narrows a part to where |offset + t rate| <= bound. `inverse` is 1 / rate.
template <class V>
BEVOPS_LANEWISE EdgePart<V> between_sides(const EdgePart<V>& part, V offset, V inverse, V bound) {
  const auto parallel = Abs(inverse) > splat<V>(1e30);
  const V from = (Neg(bound) - offset) * inverse;
  const V to = (bound - offset) * inverse;
  return {IfThenElse(parallel, part.begin, Max(part.begin, Min(from, to))),
          IfThenElse(parallel, part.end, Min(part.end, Max(from, to))),
          IfThenElse(parallel, unit_step(bound - Abs(offset)), part.weight)};
}

// The integrals of 1 and of t over an edge's part.
template <class V>
struct EdgeMoments {
  V length;
  V moment;
};

template <class V>
BEVOPS_LANEWISE EdgeMoments<V> moments_of(const EdgePart<V>& part) {
  const auto exists = part.end > part.begin;
  const V length = (part.end - part.begin) * part.weight;
  return {IfThenElseZero(exists, length),
          IfThenElseZero(exists, length * (part.end + part.begin) * splat<V>(0.5))};
}

// Slopes are by centre, half sizes and angle, in the places of a row's fields.
template <class V>
BEVOPS_LANEWISE BoxRow<V> slopes_of_common_area(const Box<V>& own, const Box<V>& other) {
  const Placement<V> placed = place(own, other);
  const V one = splat<V>(1);
  const V over_cos = one / placed.cos;
  const V over_sin = one / placed.sin;
  // The edge whose middle is (x, y) in own's frame.
  const auto edge = [&](V x, V y, V half_length, V inverse_u, V inverse_v) BEVOPS_LAMBDA {
    const V u = MulAdd(x - placed.x, placed.cos, (y - placed.y) * placed.sin);
    const V v = NegMulAdd(x - placed.x, placed.sin, (y - placed.y) * placed.cos);
    const EdgePart<V> whole{Neg(half_length), half_length, one};
    return moments_of(between_sides(between_sides(whole, u, inverse_u, other.half_width), v,
                                    inverse_v, other.half_height));
  };
  const V zero = splat<V>(0);
  const V w = own.half_width;
  const V h = own.half_height;
  const EdgeMoments<V> front = edge(w, zero, h, over_sin, over_cos);
  const EdgeMoments<V> back = edge(Neg(w), zero, h, over_sin, over_cos);
  const EdgeMoments<V> left = edge(zero, h, w, over_cos, Neg(over_sin));
  const EdgeMoments<V> right = edge(zero, Neg(h), w, over_cos, Neg(over_sin));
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
