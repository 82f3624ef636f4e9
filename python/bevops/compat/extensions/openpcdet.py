"""OpenPCDet's modules. Its boxes have z at the centre."""

from functools import partial

from torch import Tensor

import bevops
from bevops.compat import mmcv
from bevops.compat.extensions import pointnet, pointnet_stacked
from bevops.compat.extensions.boxes import overlap_kernel, suppress_sorted
from bevops.compat.extensions.calls import Kernels, fill, fill_each
from bevops.compat.extensions.regions import Regions

# It decides which points go into the database of objects that training pastes into scenes.
_CPU_MARGIN = 0.01


def _with_margin(boxes: Tensor) -> Tensor:
    grown = boxes.clone()
    grown[..., 3:5] += 2 * _CPU_MARGIN
    return grown


def _pool_points(
    points: Tensor, boxes: Tensor, features: Tensor, out: Tensor, is_empty: Tensor
) -> None:
    pooled, indices = bevops.roi_point_pool(points, features, boxes, out.shape[2])
    fill_each((out, is_empty), (pooled, (indices < 0).all(-1)))


def _ball_query(
    b: int, n: int, m: int, radius: float, count: int, centres: Tensor, xyz: Tensor, idx: Tensor
) -> None:
    fill(idx, mmcv.ball_query(0, radius, count, xyz, centres))


def version(module: str) -> dict[str, str]:
    """`pcdet.version`, which only the build of the extensions writes."""
    return {"__version__": "0+unbuilt"}


_overlap = partial(overlap_kernel, format="xyzwhdr")

iou3d_nms_cuda: Kernels = {
    "boxes_overlap_bev_gpu": _overlap(),
    "boxes_aligned_overlap_bev_gpu": _overlap(aligned=True),
    "paired_boxes_overlap_bev_gpu": _overlap(aligned=True),
    "boxes_iou_bev_gpu": _overlap(mode="iou"),
    "boxes_iou_bev_cpu": _overlap(mode="iou"),
    "boxes_aligned_iou_bev_cpu": _overlap(mode="iou", aligned=True),
    "nms_gpu": partial(suppress_sorted, mmcv.nms3d),
    "nms_normal_gpu": partial(suppress_sorted, mmcv.nms3d_normal),
}
roiaware_pool3d_cuda: Kernels = {
    **Regions("center").pooling(),
    "points_in_boxes_gpu": Regions("center").first_box,
    "points_in_boxes_cpu": Regions("center", _with_margin).every_point,
}
roipoint_pool3d_cuda: Kernels = {"forward": _pool_points}
pointnet2_batch_cuda: Kernels = {
    "ball_query_wrapper": _ball_query,
    "farthest_point_sampling_wrapper": pointnet.sample,
    "furthest_point_sampling_wrapper": pointnet.sample,  # its spelling until 2021
    "gather_points_wrapper": pointnet.gather,
    "gather_points_grad_wrapper": pointnet.gather_backward,
    "group_points_wrapper": pointnet.group,
    "group_points_grad_wrapper": pointnet.group_backward,
    "three_nn_wrapper": pointnet.three_nn,
    "three_interpolate_wrapper": pointnet.interpolate,
    "three_interpolate_grad_wrapper": pointnet.interpolate_backward,
}
pointnet2_stack_cuda: Kernels = {
    "ball_query_wrapper": pointnet_stacked.ball_query,
    "voxel_query_wrapper": pointnet_stacked.voxel_query,
    "farthest_point_sampling_wrapper": pointnet.sample,
    "furthest_point_sampling_wrapper": pointnet.sample,
    "stack_farthest_point_sampling_wrapper": pointnet_stacked.sample,
    "group_points_wrapper": pointnet_stacked.group,
    "group_points_grad_wrapper": pointnet_stacked.group_backward,
    "three_nn_wrapper": pointnet_stacked.three_nn,
    "three_interpolate_wrapper": pointnet_stacked.interpolate,
    "three_interpolate_grad_wrapper": pointnet_stacked.interpolate_backward,
}
