// Turns x, y and z into their cell's whole numbers, and returns whether that cell is in the grid.
// NaN fails every comparison.
template <class V>
BEVOPS_LANEWISE auto move_to_cell(V (&at)[voxels::kAxes], const voxels::Grid<Lane<V>>& grid) {
  const auto along = [&](int axis) BEVOPS_LAMBDA {
    const V cell = Floor((at[axis] - splat<V>(grid.low[axis])) / splat<V>(grid.size[axis]));
    const V last = splat<V>(grid.last[axis]);
    // Just below the grid's end, the quotient may round up to the number of cells.
    at[axis] = IfThenElse(at[axis] < splat<V>(grid.end[axis]), Min(cell, last), cell);
    return at[axis] <= last;
  };
  const auto x = along(0);
  const auto y = along(1);
  const auto z = along(2);
  return And(And(x, y), And(z, Min(Min(at[0], at[1]), at[2]) >= splat<V>(0)));
}
