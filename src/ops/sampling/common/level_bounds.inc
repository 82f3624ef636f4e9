// A Level in the real type, which must count every key exactly. CPU and CUDA both include this.

template <class V>
struct LevelBounds {
  V start;
  V width;
  V height;

  static BEVOPS_LANEWISE LevelBounds of(const Level& level) {
    return {splat<V>(level.start), splat<V>(level.width), splat<V>(level.height)};
  }

  BEVOPS_LANEWISE V key(V line, V column) const { return MulAdd(line, width, start + column); }
};
