"""The modules of mmdetection3d before 1.0, which BEVFormer, MapTR and BEVFusion build on."""

import math
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from bevops.compat import mmcv
from bevops.compat._modules import stand_in_package
from bevops.compat.extensions import pointnet
from bevops.compat.extensions.boxes import CORNER_KERNELS
from bevops.compat.extensions.calls import Kernels, fill, fill_each
from bevops.compat.extensions.regions import Regions
from bevops.compat.extensions.voxels import voxel_kernels
from bevops.compat.mmcv import sparse_layers, sparse_modules


def _from_old_heading(boxes: Tensor) -> Tensor:
    """A box had its width first, and its heading turned the other way, from the -y axis."""
    if boxes.shape[-1:] != (7,):
        raise ValueError(f"boxes: boxes must have 7 columns, got {list(boxes.shape)}")
    return torch.cat([boxes[..., [0, 1, 2, 4, 3, 5]], -math.pi / 2 - boxes[..., 6:]], -1)


def _ball_query(
    b: int,
    n: int,
    m: int,
    min_radius: float,
    max_radius: float,
    count: int,
    centres: Tensor,
    xyz: Tensor,
    idx: Tensor,
) -> None:
    fill(idx, mmcv.ball_query(min_radius, max_radius, count, xyz, centres))


def _knn(
    b: int, n: int, m: int, k: int, xyz: Tensor, centres: Tensor, idx: Tensor, squares: Tensor
) -> None:
    indices = mmcv.knn(k, xyz, centres).mT
    offsets = mmcv.grouping_operation(xyz.mT, indices) - centres.mT[..., None]
    fill_each((idx, squares), (indices, offsets.square().sum(1)))


def _sample_by_distance(
    b: int, n: int, count: int, distances: Tensor, scratch: Tensor, out: Tensor
) -> None:
    fill(out, mmcv.furthest_point_sample_with_dist(distances, count))


def _assign_scores(*arguments: Any) -> None:
    """After seven sizes and options, none of which changes the result."""
    points, centres, scores, knn_idx, out = arguments[7:]
    fill(out, mmcv.assign_score_withk(scores, points, centres, knn_idx))


def _assign_scores_backward(*arguments: Any) -> None:
    grad, *inputs, knn_idx = arguments[7:12]
    points, centres, scores = (each.detach().requires_grad_() for each in inputs)
    with torch.enable_grad():
        result = mmcv.assign_score_withk(scores, points, centres, knn_idx)
    fill_each(arguments[12:], torch.autograd.grad(result, (points, centres, scores), grad))


def spconv(module: str) -> dict[str, Any]:
    """Its copy of spconv 1 later became mmcv's. Those layers need none of its raw tables."""
    members = {name: getattr(sparse_layers, name) for name in sparse_layers.__all__}
    registry = import_module("mmcv.cnn").CONV_LAYERS
    for name, layer in members.items():
        if "Conv" in name:
            registry.register_module(name, force=True, module=layer)
    members |= {name: getattr(sparse_modules, name) for name in sparse_modules.__all__}
    members["SparseConvolution"] = sparse_layers.SparseConvolution
    for child in ("conv", "modules", "pool", "structure"):
        stand_in_package(f"{module}.{child}", members)
    return members | {"__path__": []}


def errors(module: str) -> dict[str, Any]:
    """`numba.errors`, which no Numba has that runs on a Python new enough for bevops."""
    moved = vars(import_module("numba.core.errors"))
    return {name: member for name, member in moved.items() if name[0] != "_"}


_regions = Regions("bottom", _from_old_heading)

assign_score_withk_ext: Kernels = {
    "assign_score_withk_forward_wrapper": _assign_scores,
    "assign_score_withk_backward_wrapper": _assign_scores_backward,
}
ball_query_ext: Kernels = {"ball_query_wrapper": _ball_query}
furthest_point_sample_ext: Kernels = {
    "furthest_point_sampling_wrapper": pointnet.sample,
    "furthest_point_sampling_with_dist_wrapper": _sample_by_distance,
}
gather_points_ext: Kernels = {
    "gather_points_wrapper": pointnet.gather,
    "gather_points_grad_wrapper": pointnet.gather_backward,
}
group_points_ext: Kernels = {"forward": pointnet.group, "backward": pointnet.group_backward}
interpolate_ext: Kernels = {
    "three_nn_wrapper": pointnet.three_nn,
    "three_interpolate_wrapper": pointnet.interpolate,
    "three_interpolate_grad_wrapper": pointnet.interpolate_backward,
}
iou3d_cuda = CORNER_KERNELS
knn_ext: Kernels = {"knn_wrapper": _knn}
roiaware_pool3d_ext: Kernels = {
    **_regions.pooling(),
    "points_in_boxes_gpu": _regions.first_box,
    "points_in_boxes_batch": _regions.every_box,
    "points_in_boxes_cpu": _regions.every_point,
}
voxel_layer = voxel_kernels(x_first=False)
