// Turns x, y and z into their cell's whole numbers, and returns whether that cell is in the grid.
// NaN fails every comparison.
template <class V>
BEVOPS_LANEWISE auto move_to_cell(V (&at)[voxels::kAxes], const voxels::Grid<Lane<V>>& grid) {
  const auto along = [&](int axis) BEVOPS_LAMBDA {
    const V cell = Floor((at[axis] - splat<V>(grid.low[axis])) / splat<V>(grid.size[axis]));
    const V last = splat<V>(grid.last[axis]);
    // Just below the grid's end, the quotient may round up to the number of cells.
    const auto before_end = Or(cell <= last, at[axis] < splat<V>(grid.end[axis]));
    at[axis] = Min(cell, last);
    return And(cell >= splat<V>(0), before_end);
  };
  const auto x = along(0);
  const auto y = along(1);
  return And(And(x, y), along(2));
}
