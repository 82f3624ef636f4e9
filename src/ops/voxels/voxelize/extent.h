// How far a grid reaches along an axis. Its numbers stand for decimals that binary cannot hold, so
// a quotient that is whole or a half but for rounding counts as such.
#pragma once

#include "bevops/voxelize.h"

namespace bevops::voxels {

// round((high - low) / size), with halves rounded up.
double cells_along(const VoxelGrid& grid, int axis);

// Where the last cell ends: at high, if the range is a whole number of cells.
double end_along(const VoxelGrid& grid, int axis);

}  // namespace bevops::voxels
