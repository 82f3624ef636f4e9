"""mx_driving's voxel functions and layers."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import torch
from torch import Tensor

import bevops
from bevops.compat import mmcv
from bevops.compat._errors import own_errors
from bevops.compat._types import without_autocast
from bevops.compat.mmcv import dynamic_scatter as dynamic_scatter

Layout: TypeAlias = Literal["XYZ", "ZYX"]


def _in_layout(result: Any, layout: Layout) -> Tensor | tuple[int, Tensor, Tensor, Tensor]:
    if layout not in ("XYZ", "ZYX"):
        raise ValueError(f"voxelization: layout must be XYZ or ZYX, got {layout!r}")
    if isinstance(result, Tensor):  # Each point's cell is (z, y, x) in either layout.
        return result
    voxels, coords, counts = result
    return voxels.shape[0], voxels, coords.flip(1) if layout == "XYZ" else coords, counts


@own_errors()
def voxelization(
    points: Tensor,
    voxel_size: Sequence[float],
    coors_range: Sequence[float],
    max_points: int = -1,
    max_voxels: int = -1,
    deterministic: bool = True,
    layout: Layout = "XYZ",
) -> Tensor | tuple[int, Tensor, Tensor, Tensor]:
    """The number of voxels, and `bevops.voxelize`; or `bevops.voxel_coords` if a limit is -1."""
    result = mmcv.voxelization(points, voxel_size, coors_range, max_points, max_voxels)
    return _in_layout(result, layout)


class Voxelization(mmcv.Voxelization):
    """`voxelization` as a layer. `max_voxels` may be a pair, for training and evaluation."""

    def __init__(
        self,
        voxel_size: Sequence[float],
        point_cloud_range: Sequence[float],
        max_num_points: int,
        max_voxels: Sequence[int] | int = 20000,
        deterministic: bool = True,
        layout: Layout = "XYZ",
    ) -> None:
        super().__init__(voxel_size, point_cloud_range, max_num_points, max_voxels, deterministic)
        self.layout = layout

    @own_errors(input="points")
    def forward(self, points: Tensor) -> Any:
        return _in_layout(super().forward(points), self.layout)


def _pool(features: Tensor, *ranks_and_shape: Any) -> Tensor:
    return bevops.bev_pool(None, features, None, *ranks_and_shape)


@own_errors(features="input_features", shape="voxel_num")
def npu_voxel_pooling_train(
    geom_xyz: Tensor, input_features: Tensor, voxel_num: Sequence[int] | Tensor
) -> Tensor:
    """`[B,C,Y,X]`: the sums of `input_features [B,...,C]` at `geom_xyz [B,...,3]`, over all z."""
    if (
        geom_xyz.ndim < 3
        or geom_xyz.shape[-1] != 3
        or math.prod(geom_xyz.shape[:-1]) != math.prod(input_features.shape[:-1])
        or len(voxel_num) != 3
    ):
        raise ValueError(
            "npu_voxel_pooling_train: expected geom_xyz [B,N,3], input_features [B,N,C] and 3 "
            f"numbers, got {list(geom_xyz.shape)}, {list(input_features.shape)} and {voxel_num}"
        )
    cells = geom_xyz.flatten(1, -2).long()
    (batch, count, _), channels = cells.shape, input_features.shape[-1]
    width, height, layers = map(int, voxel_num)
    inside = ((cells >= 0) & (cells < cells.new_tensor([width, height, layers]))).all(2)
    scene, point = torch.nonzero(inside, as_tuple=True)
    x, y, _ = cells[scene, point].unbind(1)
    features = input_features.reshape(batch, 1, 1, count, channels)
    ranks = scene * count + point, (scene * height + y) * width + x
    return without_autocast(_pool, features, *ranks, (batch, 1, height, width, channels))[:, :, 0]
