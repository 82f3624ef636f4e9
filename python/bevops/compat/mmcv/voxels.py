"""mmcv's voxel functions and layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

import bevops
from bevops.points.voxels import Reduction

__all__ = ["DynamicScatter", "Voxelization", "dynamic_scatter", "voxelization"]


def voxelization(
    points: Tensor,
    voxel_size: Sequence[float],
    coors_range: Sequence[float],
    max_points: int = 35,
    max_voxels: int = 20000,
    deterministic: bool = True,
) -> Tensor | tuple[Tensor, Tensor, Tensor]:
    """`bevops.voxelize` with int32 counts, or `bevops.voxel_coords` if either limit is -1."""
    if -1 in (max_points, max_voxels):
        return bevops.voxel_coords(points, voxel_size, coors_range)
    voxels, coords, counts = bevops.voxelize(
        points, voxel_size, coors_range, max_points, max_voxels
    )
    return voxels.type_as(points), coords, counts.int()


def dynamic_scatter(
    feats: Tensor, coors: Tensor, reduce_type: Reduction = "max"
) -> tuple[Tensor, Tensor]:
    """`bevops.voxel_reduce`."""
    features, coords = bevops.voxel_reduce(feats, coors, reduce_type)
    return features, coords.type_as(coors)


class Voxelization(nn.Module):
    """`voxelization` as a layer. `max_voxels` may be a pair, for training and evaluation."""

    def __init__(
        self,
        voxel_size: Sequence[float],
        point_cloud_range: Sequence[float],
        max_num_points: int,
        max_voxels: Sequence[int] | int = 20000,
        deterministic: bool = True,
    ) -> None:
        super().__init__()
        self.voxel_size = voxel_size
        self.point_cloud_range = point_cloud_range
        self.max_num_points = max_num_points
        self.max_voxels = (
            tuple(max_voxels) if isinstance(max_voxels, Sequence) else (max_voxels, max_voxels)
        )
        self.deterministic = deterministic
        # Models read these two to size their maps.
        low, high, size = torch.tensor([*point_cloud_range, *voxel_size]).float().view(3, 3)
        self.grid_size = ((high - low) / size).round().long()
        self.pcd_shape = [1, self.grid_size[1], self.grid_size[0]]

    def forward(self, input: Tensor) -> Tensor | tuple[Tensor, Tensor, Tensor]:
        limits = self.max_num_points, self.max_voxels[0 if self.training else 1]
        return voxelization(input, self.voxel_size, self.point_cloud_range, *limits)

    def extra_repr(self) -> str:
        names = "voxel_size", "point_cloud_range", "max_num_points", "max_voxels", "deterministic"
        return _settings(self, names)


class DynamicScatter(nn.Module):
    """The mean or maximum of each voxel's points. `coors` may begin with a batch id."""

    def __init__(
        self, voxel_size: Sequence[float], point_cloud_range: Sequence[float], average_points: bool
    ) -> None:
        super().__init__()
        self.voxel_size = voxel_size
        self.point_cloud_range = point_cloud_range
        self.average_points = average_points

    def forward(self, points: Tensor, coors: Tensor) -> tuple[Tensor, Tensor]:
        return dynamic_scatter(points, coors, "mean" if self.average_points else "max")

    forward_single = forward

    def extra_repr(self) -> str:
        return _settings(self, ("voxel_size", "point_cloud_range", "average_points"))


def _settings(layer: nn.Module, names: Sequence[str]) -> str:
    return ", ".join(f"{name}={getattr(layer, name)}" for name in names)
