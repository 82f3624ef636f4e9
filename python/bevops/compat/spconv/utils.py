"""spconv's voxel generator for tensors."""

from collections.abc import Sequence

import torch
from torch import Tensor

import bevops
from bevops.compat._errors import own_errors

__all__ = ["PointToVoxel", "gather_features_by_pc_voxel_id"]

VOXEL_NAMES = {
    "voxel_size": "vsize_xyz",
    "point_range": "coors_range_xyz",
    "max_points": "max_num_points_per_voxel",
    "max_voxels": "max_num_voxels",
}


class VoxelGrid:
    """A grid and its limits. `vsize`, `coors_range` and `grid_size` are in z, y, x order."""

    def __init__(
        self,
        vsize_xyz: Sequence[float],
        coors_range_xyz: Sequence[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
    ) -> None:
        # Here, because mmcv's adapter imports this package. Both libraries count cells alike.
        from bevops.compat.mmcv.grid import range_with_mmcv_cells

        size, bounds = ([float(number) for number in each] for each in (vsize_xyz, coors_range_xyz))
        if len(size) != 3 or len(bounds) != 6 or not all(side > 0 for side in size):
            raise ValueError(
                f"{type(self).__name__}: vsize_xyz and coors_range_xyz must be 3 positive numbers "
                f"and 6 numbers, got {size} and {bounds}"
            )
        self.ndim = 3
        self.num_point_features = num_point_features
        self.max_num_voxels = max_num_voxels
        self.max_num_points_per_voxel = max_num_points_per_voxel
        self.vsize, self.coors_range = size[::-1], bounds[2::-1] + bounds[:2:-1]
        bounds = range_with_mmcv_cells(size, bounds)
        self.grid_size = [round((bounds[3 + i] - bounds[i]) / size[i]) for i in (2, 1, 0)]
        self._grid = size, bounds

    def _voxelize(self, points: Tensor, empty_mean: bool) -> tuple[Tensor, Tensor, Tensor]:
        limits = self.max_num_points_per_voxel, self.max_num_voxels
        voxels, coords, counts = bevops.voxelize(points.detach(), *self._grid, *limits)
        if empty_mean:
            sizes = counts[:, None, None]
            is_spare = torch.arange(voxels.shape[1], device=voxels.device)[:, None] >= sizes
            voxels = torch.where(is_spare, voxels.sum(1, keepdim=True) / sizes, voxels)
        return voxels, coords, counts.int()


class PointToVoxel(VoxelGrid):
    """`bevops.voxelize` with int32 counts, on the points' device."""

    def __init__(
        self,
        vsize_xyz: Sequence[float],
        coors_range_xyz: Sequence[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
        device: torch.device | str = "cpu:0",
    ) -> None:
        limits = max_num_voxels, max_num_points_per_voxel
        super().__init__(vsize_xyz, coors_range_xyz, num_point_features, *limits)
        self.device = torch.device(device)

    @own_errors(points="pc", **VOXEL_NAMES)
    def __call__(
        self, pc: Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        return self._voxelize(pc, empty_mean)

    def generate_voxel_with_id(
        self, pc: Tensor, clear_voxels: bool = True, empty_mean: bool = False
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Adds each point's voxel, or -1. A point that a full voxel dropped still has its id."""
        voxels, coords, counts = self(pc, clear_voxels, empty_mean)
        cells = torch.cat([coords, bevops.voxel_coords(pc.detach(), *self._grid)])
        nothing = voxels.new_zeros(cells.shape[0], 1)
        _, distinct, groups = bevops.voxel_reduce(nothing, cells, return_inverse=True)
        # A point outside the grid is in group -1, which reads the spare entry.
        ids = groups.new_full((distinct.shape[0] + 1,), -1)
        of_voxels, of_points = groups.split([coords.shape[0], pc.shape[0]])
        ids[of_voxels] = torch.arange(coords.shape[0], device=ids.device)
        return voxels, coords, counts, ids[of_points]


def gather_features_by_pc_voxel_id(
    seg_res_features: Tensor, pc_voxel_id: Tensor, invalid_value: float = 0
) -> Tensor:
    """The row of each point's voxel, and `invalid_value` where its id is -1."""
    spare = seg_res_features.new_full((1, *seg_res_features.shape[1:]), invalid_value)
    return torch.cat([seg_res_features, spare])[pc_voxel_id.to(spare.device)]
