// Turns x, y and z into their cell's whole numbers, and returns whether that cell is in the grid.
// NaN fails every comparison.
template <class V>
BEVOPS_LANEWISE auto move_to_cell(V (&at)[voxels::kAxes], const voxels::Grid<Lane<V>>& grid) {
  const auto along = [&](int axis) BEVOPS_LAMBDA {
    at[axis] = Floor((at[axis] - splat<V>(grid.low[axis])) / splat<V>(grid.size[axis]));
    return And(at[axis] >= splat<V>(0), at[axis] < splat<V>(grid.cells[axis]));
  };
  const auto x = along(0);
  const auto y = along(1);
  return And(And(x, y), along(2));
}
