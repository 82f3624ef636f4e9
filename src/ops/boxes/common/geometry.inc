// The overlap of two boxes. CPU and CUDA both include this, after box.inc.
//
// In a's frame, a is |x| <= w, |y| <= h. Clamping b's outline to that rectangle gives a curve that
// encloses the common area, which is therefore the integral of clamp(x) d clamp(y) round b's edges.
// That needs no vertex list, branch or tolerance, and is continuous, so no pair is a special case.

template <class V>
BEVOPS_LANEWISE auto circles_are_apart(const Box<V>& a, const Box<V>& b) {
  const V dx = b.x - a.x;
  const V dy = b.y - a.y;
  const V reach = a.radius + b.radius;
  return MulAdd(dx, dx, dy * dy) > reach * reach;
}

template <class V>
struct Corner {
  V x;
  V y;
  V clamped_y;
};

// Twice the integral of clamp(x) d clamp(y) from p to q, along which x changes by `slope` times y.
template <class V>
BEVOPS_LANEWISE V edge_integral(const Corner<V>& p, const Corner<V>& q, V slope, V half_width) {
  const V zero = splat<V>(0);
  const V rise = q.clamped_y - p.clamped_y;
  const V from = MulAdd(p.clamped_y - p.y, slope, p.x);
  const V to = MulAdd(q.clamped_y - q.y, slope, q.x);
  const V clamped_from = clamp_to(from, half_width);
  const V clamped_to = clamp_to(to, half_width);
  // The mean of clamp(x) lies between the means of its ends and of x, by the share left unclamped.
  const V share =
      IfThenZeroElse(clamped_to == clamped_from, (clamped_to - clamped_from) / (to - from));
  const V ends = clamped_from + clamped_to;
  return IfThenZeroElse(rise == zero, rise * MulAdd(share, (from + to) - ends, ends));
}

// b's centre and heading in a's frame.
template <class V>
struct Placement {
  V x;
  V y;
  V cos;
  V sin;
};

template <class V>
BEVOPS_LANEWISE Placement<V> place(const Box<V>& a, const Box<V>& b) {
  const V dx = (b.x - a.x) + (b.x_rest - a.x_rest);
  const V dy = (b.y - a.y) + (b.y_rest - a.y_rest);
  const V x = MulAdd(dx, a.cos, dy * a.sin);
  const V y = NegMulAdd(dx, a.sin, dy * a.cos);
  // From differences, so that equal headings give exactly 1 and 0.
  const V cos_change = b.cos - a.cos;
  const V sin_change = b.sin - a.sin;
  const V cos = MulAdd(cos_change, a.cos, MulAdd(sin_change, a.sin, splat<V>(1)));
  const V sin = NegMulAdd(cos_change, a.sin, sin_change * a.cos);
  return {x, y, cos, sin};
}

template <class V>
struct CommonArea {
  V area;
  V separation;  // along the axis that parts the boxes best; negative if none does
};

template <class V>
BEVOPS_LANEWISE CommonArea<V> find_common_area(const Box<V>& a, const Box<V>& b) {
  const Placement<V> placed = place(a, b);
  const V x = placed.x;
  const V y = placed.y;
  const V cos = placed.cos;
  const V sin = placed.sin;
  const V ux = b.half_width * cos;
  const V uy = b.half_width * sin;
  const V vx = Neg(b.half_height * sin);
  const V vy = b.half_height * cos;
  const auto corner = [&](V at_x, V at_y) BEVOPS_LAMBDA {
    return Corner<V>{at_x, at_y, clamp_to(at_y, a.half_height)};
  };
  const Corner<V> p0 = corner((x + ux) - vx, (y + uy) - vy);
  const Corner<V> p1 = corner((x + ux) + vx, (y + uy) + vy);
  const Corner<V> p2 = corner((x - ux) + vx, (y - uy) + vy);
  const Corner<V> p3 = corner((x - ux) - vx, (y - uy) - vy);
  const V slope_u = cos / sin;
  const V slope_v = Neg(sin / cos);
  const V twice_area =
      (edge_integral(p0, p1, slope_v, a.half_width) +
       edge_integral(p2, p3, slope_v, a.half_width)) +
      (edge_integral(p1, p2, slope_u, a.half_width) + edge_integral(p3, p0, slope_u, a.half_width));

  // The integral leaves rounding noise where boxes are apart; separating axes make that 0.
  const V along_a = Max(Abs(x) - (a.half_width + Abs(ux) + Abs(vx)),
                        Abs(y) - (a.half_height + Abs(uy) + Abs(vy)));
  const V along_b =
      Max(Abs(MulAdd(x, cos, y * sin)) -
              MulAdd(a.half_width, Abs(cos), MulAdd(a.half_height, Abs(sin), b.half_width)),
          Abs(NegMulAdd(x, sin, y * cos)) -
              MulAdd(a.half_width, Abs(sin), MulAdd(a.half_height, Abs(cos), b.half_height)));
  return {Min(twice_area * splat<V>(0.5), Min(area_of(a), area_of(b))), Max(along_a, along_b)};
}

// Two boxes' extents in z.
template <class V>
struct Depths {
  V a;
  V b;
  V common;
  V room_below;  // from b's bottom up to a's
  V room_above;  // from a's top up to b's
};

template <class V>
BEVOPS_LANEWISE Depths<V> depths_of(const BoxHeight<V>& a, const BoxHeight<V>& b) {
  const auto span = [](const BoxHeight<V>& from, const BoxHeight<V>& to) BEVOPS_LAMBDA {
    return (to.top - from.bottom) + (to.top_rest - from.bottom_rest);
  };
  return {span(a, a), span(b, b), Min(Min(span(a, a), span(b, b)), Min(span(a, b), span(b, a))),
          (a.bottom - b.bottom) + (a.bottom_rest - b.bottom_rest),
          (b.top - a.top) + (b.top_rest - a.top_rest)};
}

template <class V>
struct BoxPair {
  Box<V> a;
  Box<V> b;
  Depths<V> depths;
  bool solid;  // z counts
};

template <class V>
BEVOPS_LANEWISE BoxPair<V> flat_pair(const Box<V>& a, const Box<V>& b) {
  const V one = splat<V>(1);
  return {a, b, {one, one, one, one, one}, false};
}

template <class V>
struct Overlap {
  V value;
  V separation;
  V area;    // in common, where the value is positive
  V size_a;  // areas, or volumes if the pair is solid
  V size_b;
  V size_of_union;
};

template <class V>
BEVOPS_LANEWISE Overlap<V> find_overlap(const BoxPair<V>& pair, OverlapMode mode) {
  const V zero = splat<V>(0);
  const CommonArea<V> found = find_common_area(pair.a, pair.b);
  V common = found.area;
  V size_a = area_of(pair.a);
  V size_b = area_of(pair.b);
  if (pair.solid) {
    common = common * Max(pair.depths.common, zero);
    size_a = size_a * pair.depths.a;
    size_b = size_b * pair.depths.b;
  }
  const V size_of_union = Max(size_a, size_b) + (Min(size_a, size_b) - common);
  V value = common;
  if (mode != OverlapMode::kOverlap)
    value = common / (mode == OverlapMode::kIof ? size_a : size_of_union);
  value = IfThenElseZero(And(zero > found.separation, common > zero), value);
  value = IfThenElse(Or(IsNaN(pair.a.x), IsNaN(pair.b.x)), pair.a.x + pair.b.x, value);
  return {value, found.separation, found.area, size_a, size_b, size_of_union};
}

// Float rounds to a share of the pair's reach. That is too coarse where a side is far shorter than
// the reach, or where it decides whether the boxes touch; such pairs are done again in double. So
// are those whose areas or volumes float may not hold.
template <class V>
BEVOPS_LANEWISE auto needs_double(const BoxPair<V>& pair, V separation) {
  const V reach = pair.a.radius + pair.b.radius;
  const V narrowest =
      Min(Min(pair.a.half_width, pair.a.half_height), Min(pair.b.half_width, pair.b.half_height));
  const V doubt = reach * splat<V>(2e-6);
  auto coarse = Or(reach > narrowest * splat<V>(32), separation > Neg(doubt));
  if (pair.solid) {
    const V depth = pair.depths.a + pair.depths.b;
    coarse = Or(coarse, Or(depth > splat<V>(1e6), splat<V>(1e-4) > depth));
  }
  return Or(AndNot(separation > doubt, coarse), reach > splat<V>(1e15));
}
