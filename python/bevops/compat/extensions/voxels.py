"""`voxel_layer`, which mmdetection3d and BEVFusion have with opposite orders of coordinates."""

from collections.abc import Sequence

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import Kernels, fill, fill_start
from bevops.compat.mmcv import kernels
from bevops.compat.mmcv.grid import range_with_mmcv_cells


def voxel_kernels(*, x_first: bool) -> Kernels:
    def ordered(coords: Tensor) -> Tensor:
        return coords.flip(1) if x_first else coords

    def hard_voxelize(
        points: Tensor,
        voxels: Tensor,
        coors: Tensor,
        num_points_per_voxel: Tensor,
        voxel_size: Sequence[float],
        coors_range: Sequence[float],
        max_points: int,
        max_voxels: int,
        NDim: int = 3,
        deterministic: bool = True,
    ) -> int:
        bounds = range_with_mmcv_cells(voxel_size, coors_range)
        filled, coords, counts = bevops.voxelize(points, voxel_size, bounds, max_points, max_voxels)
        fill_start(voxels, filled)
        fill_start(coors, ordered(coords))
        return fill_start(num_points_per_voxel, counts)

    def dynamic_voxelize(
        points: Tensor,
        coors: Tensor,
        voxel_size: Sequence[float],
        coors_range: Sequence[float],
        NDim: int = 3,
    ) -> None:
        bounds = range_with_mmcv_cells(voxel_size, coors_range)
        fill(coors, ordered(bevops.voxel_coords(points, voxel_size, bounds)))

    return {
        "hard_voxelize": hard_voxelize,
        "dynamic_voxelize": dynamic_voxelize,
        "dynamic_point_to_voxel_forward": kernels.dynamic_point_to_voxel_forward,
        "dynamic_point_to_voxel_backward": kernels.dynamic_point_to_voxel_backward,
    }
