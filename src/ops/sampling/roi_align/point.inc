// From a sample of a box to its taps. CPU and CUDA both include this.

// A position up to a pixel outside moves to the edge. Further out, both pixels are -1 and both
// weights 0.
template <class V>
struct EdgeTaps {
  BEVOPS_LANEWISE EdgeTaps(V position, V size) {
    const V one = splat<V>(1);
    const V last = size - one;
    const auto inside = And(And(position >= Neg(one), size >= position), size >= one);
    const V clamped = Min(Max(IfThenElseZero(inside, position), splat<V>(0)), last);
    const V low = Floor(clamped);
    pixel[0] = IfThenElse(inside, low, Neg(one));
    pixel[1] = IfThenElse(inside, Min(low + one, last), Neg(one));
    weight[1] = IfThenElseZero(inside, clamped - low);
    weight[0] = IfThenElseZero(inside, one - weight[1]);
  }

  V pixel[2];
  V weight[2];
};

template <class V>
struct BoxPoint {
  // `v` and `u` lie along the box's own y and x.
  BEVOPS_LANEWISE BoxPoint(const roi::BoxGrid<Lane<V>>& box, const int64_t (&size)[2], V v, V u)
      : y((v * splat<V>(box.cos)) + (u * splat<V>(box.sin)) + splat<V>(box.origin[roi::kY]),
          splat<V>(size[roi::kY])),
        x((u * splat<V>(box.cos)) - (v * splat<V>(box.sin)) + splat<V>(box.origin[roi::kX]),
          splat<V>(size[roi::kX])),
        share(splat<V>(box.share)) {}

  // Taps are numbered with x fastest.
  BEVOPS_LANEWISE V weight(int tap) const { return y.weight[tap / 2] * share * x.weight[tap % 2]; }

  EdgeTaps<V> y, x;
  V share;
};
