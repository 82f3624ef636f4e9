"""The kernels of voxels, which mmdetection3d calls itself."""

import torch
from torch import Tensor

import bevops
from bevops.compat._errors import own_errors
from bevops.compat.mmcv.grid import range_with_mmcv_cells
from bevops.compat.mmcv.voxels import SCATTER_NAMES, reduce_in_voxels
from bevops.ops.voxels.voxel_reduce import Reduction
from bevops.torch import recording

__all__ = [
    "dynamic_point_to_voxel_backward",
    "dynamic_point_to_voxel_forward",
    "dynamic_voxelize_forward",
    "hard_voxelize_forward",
]


@own_errors(point_range="coors_range")
def hard_voxelize_forward(
    points: Tensor,
    voxel_size: Tensor,
    coors_range: Tensor,
    voxels: Tensor,
    coors: Tensor,
    num_points_per_voxel: Tensor,
    voxel_num: Tensor,
    max_points: int,
    max_voxels: int,
    NDim: int = 3,
    deterministic: bool = True,
) -> None:
    bounds = range_with_mmcv_cells(voxel_size, coors_range)
    results = bevops.voxelize(points, voxel_size, bounds, max_points, max_voxels)
    count = results[0].shape[0]
    for room, result in zip((voxels, coors, num_points_per_voxel), results, strict=True):
        if recording.is_under_way():
            # A slice would ask whether the count fits, which only a run can tell.
            room.index_put_((torch.arange(count, device=room.device),), result.to(room))
        else:
            room[:count] = result
    voxel_num.fill_(count)


@own_errors(point_range="coors_range")
def dynamic_voxelize_forward(
    points: Tensor, voxel_size: Tensor, coors_range: Tensor, coors: Tensor, NDim: int = 3
) -> None:
    bounds = range_with_mmcv_cells(voxel_size, coors_range)
    coors.copy_(bevops.voxel_coords(points, voxel_size, bounds))


@own_errors(**SCATTER_NAMES)
def dynamic_point_to_voxel_forward(
    feats: Tensor, coors: Tensor, reduce_type: Reduction
) -> list[Tensor]:
    features, coords, inverse = reduce_in_voxels(feats, coors, reduce_type)
    counts = inverse[inverse >= 0].bincount()
    return [features, coords, inverse.int(), counts.int()]


@own_errors(**SCATTER_NAMES, grad="grad_reduced_feats", inverse="coors_idx")
def dynamic_point_to_voxel_backward(
    grad_feats: Tensor,
    grad_reduced_feats: Tensor,
    feats: Tensor,
    reduced_feats: Tensor,
    coors_idx: Tensor,
    reduce_count: Tensor,
    reduce_type: Reduction,
) -> None:
    grad_feats.copy_(
        bevops.voxel_reduce_backward(grad_reduced_feats, feats, coors_idx.long(), reduce_type)
    )
