// From a location in pixels to a key. CPU and CUDA both include this.

template <class V>
struct LevelBounds {
  V start;
  V width;
  V last_x;
  V last_y;
};

// A whole number, or -1 for a NaN location. V must count every key exactly.
template <class V>
BEVOPS_LANEWISE V find_key(const LevelBounds<V>& level, V x, V y) {
  const V zero = splat<V>(0);
  const V column = Floor(Min(Max(x, zero), level.last_x));
  const V line = Floor(Min(Max(y, zero), level.last_y));
  return IfThenElse(Or(IsNaN(x), IsNaN(y)), splat<V>(-1),
                    MulAdd(line, level.width, level.start + column));
}
