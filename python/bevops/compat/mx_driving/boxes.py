"""mx_driving's overlaps of boxes, and its points in boxes. For those, z is the bottom face."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

import bevops
from bevops.compat import mmcv
from bevops.compat._errors import own_errors
from bevops.compat.mmcv import diff_iou_rotated_2d as diff_iou_rotated_2d
from bevops.compat.mmcv import nms3d as nms3d
from bevops.compat.mmcv import nms3d_normal as nms3d_normal


@own_errors(bboxes1="boxes_a", bboxes2="boxes_b")
def box_iou_rotated(
    boxes_a: Tensor,
    boxes_b: Tensor,
    mode: Literal["iou", "iof"] = "iou",
    aligned: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """The IoU or IoF of `xywhr` boxes: `[M,N]`, or `[M]` when `aligned`."""
    return mmcv.box_iou_rotated(boxes_a, boxes_b, mode, aligned, clockwise)


def _in_each_scene(boxes: Tensor, queries: Tensor, corners: bool, **options: Any) -> Tensor:
    if boxes.ndim != 3 or queries.ndim != 3 or len(boxes) != len(queries):
        raise ValueError(
            "overlap: boxes and query_boxes must have shapes [B,N,5] and [B,M,5], "
            f"got {list(boxes.shape)} and {list(queries.shape)}"
        )
    if not len(boxes):
        return boxes.new_empty((0, boxes.shape[1], queries.shape[1])[: 3 - options["aligned"]])
    options |= {"format": "xyxyr" if corners else "xywhr", "degrees": True}
    scenes = zip(boxes.detach(), queries.detach(), strict=True)
    return torch.stack([bevops.boxes_overlap_bev(*each, **options) for each in scenes]).to(boxes)


@own_errors(boxes_a="boxes", boxes_b="query_boxes")
def npu_rotated_iou(
    boxes: Tensor,
    query_boxes: Tensor,
    trans: bool = False,
    mode: int = 0,
    is_cross: bool = True,
    v_threshold: float = 0.0,
    e_threshold: float = 0.0,
) -> Tensor:
    """`[B,N,M]`, or `[B,N]` unless `is_cross`. Angles are degrees, and `trans` means corners."""
    if mode not in (0, 1):
        raise ValueError(f"npu_rotated_iou: mode must be 0 for IoU or 1 for IoF, got {mode!r}")
    ratio = "iof" if mode else "iou"
    return _in_each_scene(boxes, query_boxes, trans, mode=ratio, aligned=not is_cross)


@own_errors(boxes_a="boxes", boxes_b="query_boxes")
def npu_rotated_overlaps(boxes: Tensor, query_boxes: Tensor, trans: bool = False) -> Tensor:
    """The common areas `[B,N,M]` of the boxes that `npu_rotated_iou` takes."""
    return _in_each_scene(boxes, query_boxes, trans, aligned=False)


@own_errors(points="pts")
def points_in_box(boxes: Tensor, pts: Tensor) -> Tensor:
    """The first of `boxes [B,T,7]` round each of `pts [B,M,3]`, or -1."""
    return mmcv.points_in_boxes_part(pts, boxes)


@own_errors(points="pts")
def points_in_boxes_all(boxes: Tensor, pts: Tensor) -> Tensor:
    """`[B,M,T]`: 1 where a box holds a point."""
    return mmcv.points_in_boxes_all(pts, boxes)


@own_errors(
    boxes="rois",
    points="pts",
    features="pts_feature",
    shape="out_size",
    max_points="max_pts_per_voxel - 1",
)
def roiaware_pool3d(
    rois: Tensor,
    pts: Tensor,
    pts_feature: Tensor,
    out_size: int | Sequence[int],
    max_pts_per_voxel: int,
    mode: int,
) -> Tensor:
    """`bevops.roi_voxel_pool`. A cell keeps one point fewer than `max_pts_per_voxel`."""
    if mode not in (0, 1):
        raise ValueError(f"roiaware_pool3d: mode must be 0 for max or 1 for mean, got {mode!r}")
    return bevops.roi_voxel_pool(
        pts.detach(),
        pts_feature,
        rois.detach(),
        (out_size,) * 3 if isinstance(out_size, int) else tuple(out_size),
        "mean" if mode else "max",
        max_points=max_pts_per_voxel - 1,
        origin="bottom",
    )


@own_errors(boxes="boxes3d", features="point_features", count="num_sampled_points")
def roipoint_pool3d(
    num_sampled_points: int, points: Tensor, point_features: Tensor, boxes3d: Tensor
) -> tuple[Tensor, Tensor]:
    """`bevops.roi_point_pool`, with a flag of 1 for each empty box."""
    pooled, indices = bevops.roi_point_pool(
        points.detach(), point_features, boxes3d.detach(), num_sampled_points, origin="bottom"
    )
    return pooled, (indices < 0).all(-1).int()


class RoIPointPool3d(nn.Module):
    """`roipoint_pool3d` as a layer."""

    def __init__(self, num_sampled_points: int = 512) -> None:
        super().__init__()
        self.num_sampled_points = num_sampled_points

    @own_errors()
    def forward(
        self, points: Tensor, point_features: Tensor, boxes3d: Tensor
    ) -> tuple[Tensor, Tensor]:
        return roipoint_pool3d(self.num_sampled_points, points, point_features, boxes3d)
