"""mmcv's box operators.

Only the `diff_` functions are differentiable. Models make targets from the others without
detaching them, so a gradient there would change their training.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops

__all__ = [
    "box_iou_rotated",
    "boxes_iou3d",
    "boxes_overlap_bev",
    "diff_iou_rotated_2d",
    "diff_iou_rotated_3d",
    "nms3d",
    "nms3d_normal",
    "nms_rotated",
    "points_in_boxes_all",
    "points_in_boxes_cpu",
    "points_in_boxes_part",
]


def box_iou_rotated(
    bboxes1: Tensor,
    bboxes2: Tensor,
    mode: Literal["iou", "iof"] = "iou",
    aligned: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """The IoU or IoF of `xywhr` boxes: `[M,N]`, or `[M]` when `aligned`."""
    if mode not in ("iou", "iof"):
        raise ValueError(f"box_iou_rotated: mode must be iou or iof, got {mode!r}")
    return bevops.boxes_overlap_bev(
        bboxes1.detach(), bboxes2.detach(), mode=mode, aligned=aligned, clockwise=clockwise
    ).type_as(bboxes1)


def boxes_overlap_bev(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    """The common area `[M,N]` of 7-column boxes seen from above."""
    areas = bevops.boxes_overlap_bev(boxes_a.detach(), boxes_b.detach(), format="xyzwhdr")
    return areas.type_as(boxes_a)


def boxes_iou3d(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    """The IoU `[M,N]` by volume. z is the centre."""
    return bevops.boxes_iou_3d(boxes_a.detach(), boxes_b.detach()).type_as(boxes_a)


def _rows(name: str, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    if first.ndim != 3 or first.shape != second.shape:
        raise ValueError(
            f"{name}: the boxes must have one shape [B,N,columns], "
            f"got {list(first.shape)} and {list(second.shape)}"
        )
    return first.flatten(0, 1), second.flatten(0, 1)


def diff_iou_rotated_2d(box1: Tensor, box2: Tensor) -> Tensor:
    """The differentiable IoU `[B,N]` of aligned boxes `[B,N,5]`."""
    rows = _rows("diff_iou_rotated_2d", box1, box2)
    iou = bevops.boxes_overlap_bev(*rows, mode="iou", aligned=True)
    return iou.view(box1.shape[:2]).to(torch.result_type(box1, box2))


def diff_iou_rotated_3d(box3d1: Tensor, box3d2: Tensor) -> Tensor:
    """The differentiable IoU `[B,N]` of aligned boxes `[B,N,7+]`. z is the centre."""
    rows = _rows("diff_iou_rotated_3d", box3d1[..., :7], box3d2[..., :7])
    iou = bevops.boxes_iou_3d(*rows, aligned=True)
    return iou.view(box3d1.shape[:2]).to(torch.result_type(box3d1, box3d2))


def nms_rotated(
    dets: Tensor,
    scores: Tensor,
    iou_threshold: float,
    labels: Tensor | None = None,
    clockwise: bool = True,
) -> tuple[Tensor, Tensor]:
    """Returns the kept `xywhr` boxes with their scores, `[K,6]`, and their indices."""
    labels = None if labels is None else labels.long()
    keep = bevops.nms_bev(dets, scores, iou_threshold, labels=labels, clockwise=clockwise)
    return torch.cat([dets[keep], scores[keep, None]], 1), keep


def nms3d(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """The indices of the kept 7-column boxes. Despite the name, heights are ignored."""
    return bevops.nms_bev(boxes, scores, iou_threshold, format="xyzwhdr")


def nms3d_normal(boxes: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """`nms3d` with every heading taken as 0."""
    return nms3d(pad(boxes[..., :-1], (0, 1)), scores, iou_threshold)


def points_in_boxes_part(points: Tensor, boxes: Tensor) -> Tensor:
    """The first of `boxes [B,T,7]` round each of `points [B,M,3]`, or -1. z is the bottom face."""
    return bevops.points_in_boxes(points, boxes, origin="bottom").int()


def points_in_boxes_all(points: Tensor, boxes: Tensor) -> Tensor:
    """`[B,M,T]`: 1 where a box holds a point. z is the bottom face."""
    return bevops.points_in_boxes(points, boxes, origin="bottom", all=True).int()


points_in_boxes_cpu = points_in_boxes_all
