// What the back ends of voxelize and voxel_coords share.
#pragma once

#include <cmath>

#include "bevops/voxelize.h"
#include "core/runtime/operator.h"
#include "core/runtime/scenes.h"
#include "ops/voxels/voxelize/extent.h"

namespace bevops::voxels {

inline constexpr int kPoints = 0;
inline constexpr int kAxes = 3;
// Coordinates are int32.
inline constexpr int64_t kLastScene = INT32_MAX;

struct Options {
  VoxelGrid grid;
  int64_t max_points = 0;
  int64_t max_voxels = 0;
  bool in_scenes = false;  // a schema's shapes can follow a flag, but not an absent input
};

enum class Form : uint8_t { kVoxels, kPadded, kCoords };

inline bool is_coords_only(const Call& call) { return form_of<Form>(call) == Form::kCoords; }

inline bool is_padded(const Call& call) { return form_of<Form>(call) == Form::kPadded; }

// Scene ids would not say how many rows a padded result has.
inline CloudInputs cloud_of(const Call& call) {
  return {kPoints, 1, is_padded(call) ? std::nullopt : std::optional(2)};
}

// Unless they are padded.
inline void allocate_results(Job& job, int64_t voxels) {
  for (int i = 0; i < 3; ++i) {
    Dims shape = job.call.outputs()[i].shape;
    shape[0] = voxels;
    job.allocate_output(i, shape);
  }
}

// A cell's key holds its x, y and z side by side, from the lowest bit.
struct KeyLayout {
  explicit KeyLayout(const VoxelGrid& grid);

  BEVOPS_HOST_DEVICE int bits() const { return first_bit[kAxes]; }

  // As (z, y, x).
  BEVOPS_HOST_DEVICE void unpack(uint64_t key, int32_t* coords) const {
    coords[0] = static_cast<int32_t>(key >> first_bit[2]);
    coords[1] = static_cast<int32_t>((key & ((uint64_t{1} << first_bit[2]) - 1)) >> first_bit[1]);
    coords[2] = static_cast<int32_t>(key & ((uint64_t{1} << first_bit[1]) - 1));
  }

  int first_bit[kAxes + 1] = {};
};

template <class Real>
struct Grid {
  explicit Grid(const VoxelGrid& grid) {
    for (int axis = 0; axis < kAxes; ++axis) {
      low[axis] = static_cast<Real>(grid.point_range[axis]);
      size[axis] = static_cast<Real>(grid.voxel_size[axis]);
      end[axis] = static_cast<Real>(end_along(grid, axis));
      // Rounded down, so that a whole number is at most it exactly if it is at most the true one.
      const double cell = cells_along(grid, axis) - 1;
      last[axis] = static_cast<Real>(cell);
      if (last[axis] > cell) last[axis] = std::nextafter(last[axis], Real{0});
    }
  }

  Real low[kAxes];
  Real size[kAxes];
  Real last[kAxes];  // cell
  Real end[kAxes];   // of that cell
};

Backend cpu();
Backend cuda();

}  // namespace bevops::voxels
