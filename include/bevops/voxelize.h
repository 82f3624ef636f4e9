// voxelize and voxel_coords: the cells of a regular grid that points [N,F] fall in. The first three
// columns are x, y and z.
//
// - The grid has round((high - low) / size) cells along each axis. A quotient that is a half but
//   for rounding goes up.
// - A point's cell is floor((p - low) / size), by true division in float64 for float64 points, and
//   else in float32. Rounding never pushes a point below the grid's end out of the last cell.
// - Coordinates are int32 (z, y, x). With scenes they are (scene, z, y, x).
// - A non-finite point is in no cell.
// - Memory does not follow the grid's volume.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "bevops/call.h"
#include "bevops/scenes.h"

namespace bevops {

struct VoxelGrid {
  std::array<double, 3> voxel_size{};   // x, y, z
  std::array<double, 6> point_range{};  // low x, y, z, and then high x, y, z
};

// Voxels come in first-seen order, and keep their earliest points. Once a scene has max_voxels,
// those still fill.
struct VoxelLimits {
  int64_t max_points = 0;
  int64_t max_voxels = 0;
};

struct Voxels {
  Array voxels;  // [V,max_points,F], padded with 0
  Array coords;  // [V,3 or 4]
  Array counts;  // int64 [V]
};

Call voxelize_call(const ArrayView& points, const VoxelGrid& grid, const VoxelLimits& limits,
                   const CloudScenes& scenes = {});

inline Voxels voxelize(const ArrayView& points, const VoxelGrid& grid, const VoxelLimits& limits,
                       const CloudScenes& scenes = {}, const Context& context = {}) {
  const auto outputs = voxelize_call(points, grid, limits, scenes).run(context);
  return {outputs[0], outputs[1], outputs[2]};
}

// The same in arrays of fixed size, so that CUDA need not synchronise. V is max_voxels for each
// scene of the offsets `ptr`. The real rows come first. Spare coordinates are -1, and all else 0.
struct PaddedVoxels : Voxels {
  Array count;  // int64 []
};

Call voxelize_padded_call(const ArrayView& points, const VoxelGrid& grid, const VoxelLimits& limits,
                          const std::optional<ArrayView>& ptr = {});

inline PaddedVoxels voxelize_padded(const ArrayView& points, const VoxelGrid& grid,
                                    const VoxelLimits& limits,
                                    const std::optional<ArrayView>& ptr = {},
                                    const Context& context = {}) {
  const auto outputs = voxelize_padded_call(points, grid, limits, ptr).run(context);
  return {{outputs[0], outputs[1], outputs[2]}, outputs[3]};
}

// [N,3 or 4]. The row of a point outside the grid is all -1.
Call voxel_coords_call(const ArrayView& points, const VoxelGrid& grid,
                       const CloudScenes& scenes = {});

inline Array voxel_coords(const ArrayView& points, const VoxelGrid& grid,
                          const CloudScenes& scenes = {}, const Context& context = {}) {
  return voxel_coords_call(points, grid, scenes).run(context)[0];
}

}  // namespace bevops
