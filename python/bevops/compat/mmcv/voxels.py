"""mmcv's voxel functions and layers."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

import bevops
from bevops.compat._errors import own_errors
from bevops.compat.mmcv.grid import range_with_mmcv_cells
from bevops.ops.voxels.voxel_reduce import Reduction

__all__ = ["DynamicScatter", "Voxelization", "dynamic_scatter", "voxelization"]

SCATTER_NAMES = {"features": "feats", "coords": "coors", "reduce": "reduce_type"}


@own_errors(point_range="coors_range")
def voxelization(
    points: Tensor,
    voxel_size: Sequence[float],
    coors_range: Sequence[float],
    max_points: int = 35,
    max_voxels: int = 20000,
    deterministic: bool = True,
) -> Tensor | tuple[Tensor, Tensor, Tensor]:
    """`bevops.voxelize` with int32 counts, or `bevops.voxel_coords` if either limit is -1."""
    grid = voxel_size, range_with_mmcv_cells(voxel_size, coors_range)
    limits = _limit("max_points", max_points), _limit("max_voxels", max_voxels)
    if -1 in limits:
        return bevops.voxel_coords(points, *grid)
    voxels, coords, counts = bevops.voxelize(points, *grid, *limits)
    return voxels.type_as(points), coords, counts.int()


def _limit(name: str, value: int) -> int:
    """It may come as a tensor or as NumPy's integer."""
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"voxelization: {name} must be an integer, got {value!r}") from None


def reduce_in_voxels(
    feats: Tensor, coors: Tensor, reduce_type: Reduction
) -> tuple[Tensor, Tensor, Tensor]:
    """`bevops.voxel_reduce` with its inverse, for coordinates of fewer than 3 columns too."""
    missing = max(0, 3 - coors.shape[1]) if coors.ndim == 2 else 0
    features, coords, inverse = bevops.voxel_reduce(
        feats, pad(coors, (missing, 0)) if missing else coors, reduce_type, return_inverse=True
    )
    return features, coords[:, missing:].contiguous().type_as(coors), inverse


@own_errors(**SCATTER_NAMES)
def dynamic_scatter(
    feats: Tensor, coors: Tensor, reduce_type: Reduction = "max"
) -> tuple[Tensor, Tensor]:
    """`bevops.voxel_reduce`."""
    return reduce_in_voxels(feats, coors, reduce_type)[:2]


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
        self.max_voxels = _pair(max_voxels)
        self.deterministic = deterministic
        if len(voxel_size) != 3 or len(point_cloud_range) != 6:
            raise ValueError(
                "Voxelization: voxel_size and point_cloud_range must be 3 and 6 numbers, "
                f"got {voxel_size} and {point_cloud_range}"
            )
        # Models read these two to size their maps. A half goes to even here, as in mmcv.
        low, high, size = torch.tensor([*point_cloud_range, *voxel_size]).float().view(3, 3)
        self.grid_size = ((high - low) / size).round().long()
        self.pcd_shape = [1, self.grid_size[1], self.grid_size[0]]

    @own_errors(points="input", coors_range="point_cloud_range", max_points="max_num_points")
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

    @own_errors(feats="points")
    def forward(self, points: Tensor, coors: Tensor) -> tuple[Tensor, Tensor]:
        return dynamic_scatter(points, coors, "mean" if self.average_points else "max")

    forward_single = forward

    def extra_repr(self) -> str:
        return _settings(self, ("voxel_size", "point_cloud_range", "average_points"))


def _pair(limit: Any) -> tuple[int, ...]:
    """From one number, or from two in any sequence, array or tensor."""
    is_many = isinstance(limit, Sequence) or getattr(limit, "ndim", 0) > 0
    limits = tuple(limit) if is_many else (limit,)
    return limits * 2 if len(limits) == 1 else limits


def _settings(layer: nn.Module, names: Sequence[str]) -> str:
    return ", ".join(f"{name}={getattr(layer, name)}" for name in names)
