// The cell of a point that lies in a box. CPU and CUDA both include this, after containment.inc,
// and work in double, so that they agree.

// Cells are numbered with z fastest. `facing` is what facing_of gives.
template <class V>
BEVOPS_LANEWISE V cell_in_box(const Box<V>& box, const BoxHeight<V>& height, V facing,
                              const int64_t (&shape)[3], V x, V y, V z) {
  const auto along = [&](int axis, V from_low, V extent) BEVOPS_LAMBDA {
    const V cells = splat<V>(shape[axis]);
    // A box may have no height.
    const V place = IfThenElseZero(from_low > splat<V>(0), from_low / extent * cells);
    return Min(Floor(IfThenZeroElse(IsNaN(place), place)), cells - splat<V>(1));
  };
  const LocalPoint<V> local(box, x, y);
  const V i = along(0, MulAdd(local.u, facing, box.half_width), box.half_width + box.half_width);
  const V j = along(1, MulAdd(local.v, facing, box.half_height), box.half_height + box.half_height);
  const V k = along(2, z - height.bottom, height.top - height.bottom);
  return MulAdd(MulAdd(i, splat<V>(shape[1]), j), splat<V>(shape[2]), k);
}
