// From a location in pixels to a key. CPU and CUDA both include this.

// A whole number, or -1 for a NaN location.
template <class V>
BEVOPS_LANEWISE V find_key(const LevelBounds<V>& level, V x, V y) {
  const V zero = splat<V>(0);
  const V one = splat<V>(1);
  const V column = Floor(Min(Max(x, zero), level.width - one));
  const V line = Floor(Min(Max(y, zero), level.height - one));
  return IfThenElse(Or(IsNaN(x), IsNaN(y)), Neg(one), level.key(line, column));
}
