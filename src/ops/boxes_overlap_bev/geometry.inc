// The common area of two boxes. CPU and CUDA both include this, after box.inc.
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
BEVOPS_LANEWISE V clamp_to(V value, V bound) {
  return Min(Max(value, Neg(bound)), bound);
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

template <class V>
struct Overlap {
  V value;
  V separation;  // along the axis that parts the boxes best; negative if none does
};

template <class V>
BEVOPS_LANEWISE Overlap<V> find_overlap(const Box<V>& a, const Box<V>& b, OverlapMode mode) {
  const V zero = splat<V>(0);
  const V dx = (b.x - a.x) + (b.x_rest - a.x_rest);
  const V dy = (b.y - a.y) + (b.y_rest - a.y_rest);
  const V x = MulAdd(dx, a.cos, dy * a.sin);
  const V y = NegMulAdd(dx, a.sin, dy * a.cos);
  // From differences, so that equal headings give exactly 1 and 0.
  const V cos_change = b.cos - a.cos;
  const V sin_change = b.sin - a.sin;
  const V cos = MulAdd(cos_change, a.cos, MulAdd(sin_change, a.sin, splat<V>(1)));
  const V sin = NegMulAdd(cos_change, a.sin, sin_change * a.cos);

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
  const V separation = Max(along_a, along_b);

  const V area_a = splat<V>(4) * a.half_width * a.half_height;
  const V area_b = splat<V>(4) * b.half_width * b.half_height;
  const V area = Min(twice_area * splat<V>(0.5), Min(area_a, area_b));
  V value = area;
  if (mode != OverlapMode::kOverlap) {
    value = area / (mode == OverlapMode::kIof ? area_a
                                              : Max(area_a, area_b) + (Min(area_a, area_b) - area));
  }
  value = IfThenElseZero(And(separation<zero, area> zero), value);
  return {IfThenElse(Or(IsNaN(a.x), IsNaN(b.x)), a.x + b.x, value), separation};
}

// Float rounds to a share of the pair's reach. That is too coarse where a side is far shorter than
// the reach, or where it decides whether the boxes touch; such pairs are done again in double.
template <class V>
BEVOPS_LANEWISE auto needs_double(const Box<V>& a, const Box<V>& b, const Overlap<V>& overlap) {
  const V reach = a.radius + b.radius;
  const V narrowest = Min(Min(a.half_width, a.half_height), Min(b.half_width, b.half_height));
  const V doubt = reach * splat<V>(2e-6);
  const auto coarse = Or(reach > narrowest * splat<V>(32), overlap.separation > Neg(doubt));
  return Or(AndNot(overlap.separation > doubt, coarse), reach > splat<V>(1e15));
}
