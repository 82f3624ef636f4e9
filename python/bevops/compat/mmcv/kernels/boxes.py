"""The kernels of overlaps and suppression."""

from collections.abc import Callable
from typing import Any, Literal

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import fill, fill_start
from bevops.compat.mmcv import boxes as overlaps
from bevops.compat.mmcv import suppression
from bevops.compat.mmcv.kernels.calling import kernel

__all__ = [
    "bbox_overlaps",
    "box_iou_rotated",
    "iou3d_boxes_iou_bev_forward",
    "iou3d_boxes_overlap_bev_forward",
    "iou3d_nms3d_forward",
    "iou3d_nms3d_normal_forward",
    "iou3d_nms_forward",
    "iou3d_nms_normal_forward",
    "nms",
    "nms_rotated",
]


def _ratio(flag: int) -> Literal["iou", "iof"]:
    return "iof" if flag else "iou"


@kernel
def bbox_overlaps(
    bboxes1: Tensor, bboxes2: Tensor, ious: Tensor, mode: int, aligned: bool, offset: int
) -> None:
    fill(ious, overlaps.bbox_overlaps(bboxes1, bboxes2, _ratio(mode), aligned, offset))


@kernel
def box_iou_rotated(
    boxes1: Tensor, boxes2: Tensor, ious: Tensor, mode_flag: int, aligned: bool
) -> None:
    ratios = overlaps.box_iou_rotated(boxes1, boxes2, _ratio(mode_flag), aligned)
    fill(ious, ratios.flatten() if ious.ndim == 1 else ratios)


@kernel
def iou3d_boxes_overlap_bev_forward(boxes_a: Tensor, boxes_b: Tensor, ans_iou: Tensor) -> None:
    """The boxes have 7 columns, or `xyxyr` as in mmcv 1.4."""
    is_old = boxes_a.shape[-1] == 5
    fill(
        ans_iou, bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyxyr" if is_old else "xyzwhdr")
    )


@kernel
def iou3d_boxes_iou_bev_forward(boxes_a: Tensor, boxes_b: Tensor, ans_iou: Tensor) -> None:
    fill(ans_iou, overlaps.boxes_iou_bev(boxes_a, boxes_b))


def _in_order(
    suppress: Callable[..., Tensor], boxes: Tensor, keep: Tensor, count: Tensor, threshold: float
) -> None:
    """The boxes come best first. Equal scores leave them in that order."""
    count.fill_(fill_start(keep, suppress(boxes, boxes.new_zeros(len(boxes)), threshold)))


@kernel
def iou3d_nms3d_forward(
    boxes: Tensor, keep: Tensor, num_out: Tensor, nms_overlap_thresh: float
) -> None:
    _in_order(suppression.nms3d, boxes, keep, num_out, nms_overlap_thresh)


@kernel
def iou3d_nms3d_normal_forward(
    boxes: Tensor, keep: Tensor, num_out: Tensor, nms_overlap_thresh: float
) -> None:
    _in_order(suppression.nms3d_normal, boxes, keep, num_out, nms_overlap_thresh)


@kernel
def iou3d_nms_forward(
    boxes: Tensor, keep: Tensor, num_out: Tensor, nms_overlap_thresh: float
) -> None:
    _in_order(suppression.nms_bev, boxes, keep, num_out, nms_overlap_thresh)


@kernel
def iou3d_nms_normal_forward(
    boxes: Tensor, keep: Tensor, num_out: Tensor, nms_overlap_thresh: float
) -> None:
    _in_order(suppression.nms_normal_bev, boxes, keep, num_out, nms_overlap_thresh)


@kernel
def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    return suppression.nms(boxes, scores, iou_threshold, offset)[1]


@kernel
def nms_rotated(
    dets: Tensor,
    scores: Tensor,
    order: Tensor,
    dets_sorted: Tensor,
    labels: Any = None,
    iou_threshold: Any = None,
    multi_label: Any = None,
) -> Tensor:
    """With `multi_label`, the sixth column has the labels. mmcv 1 has no `labels` argument."""
    if labels is not None and not isinstance(labels, Tensor):
        iou_threshold, multi_label = labels, iou_threshold
    classes = dets[:, 5] if multi_label else None
    return suppression.nms_rotated(dets, scores, iou_threshold, classes)[1]
