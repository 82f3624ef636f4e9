"""mmcv's overlaps of boxes, and its points in boxes.

The overlaps of flat boxes are constants to autograd, as in mmcv, except `diff_iou_rotated_2d`.
Models make targets from them without detaching them, so a gradient would change their training.
"""

from typing import Literal

import torch
from torch import Tensor

import bevops
from bevops.compat._boxes import box_pair, box_rows
from bevops.compat._conditions import is_as_long
from bevops.compat._errors import own_errors
from bevops.compat._upright import upright_boxes

__all__ = [
    "bbox_overlaps",
    "box_iou_rotated",
    "boxes_iou3d",
    "boxes_iou_bev",
    "boxes_overlap_bev",
    "diff_iou_rotated_2d",
    "diff_iou_rotated_3d",
    "points_in_boxes_all",
    "points_in_boxes_cpu",
    "points_in_boxes_part",
]


def check_offset(name: str, offset: int) -> None:
    if offset not in (0, 1):
        raise ValueError(f"{name}: offset must be 0 or 1, got {offset}")


def _check_ratio(name: str, a: Tensor, b: Tensor, mode: str, aligned: bool) -> None:
    if mode not in ("iou", "iof"):
        raise ValueError(f"{name}: mode must be iou or iof, got {mode!r}")
    if aligned and not is_as_long(a, b):
        raise ValueError(
            f"{name}: aligned bboxes2 must have {len(a)} rows like bboxes1, got {len(b)}"
        )


@own_errors(boxes_a="bboxes1", boxes_b="bboxes2")
def bbox_overlaps(
    bboxes1: Tensor,
    bboxes2: Tensor,
    mode: Literal["iou", "iof"] = "iou",
    aligned: bool = False,
    offset: int = 0,
) -> Tensor:
    """The IoU or IoF of `xyxy` boxes: `[M,N]`, or `[M]` when `aligned`. `offset` adds to sizes."""
    check_offset("bbox_overlaps", offset)
    a = upright_boxes(box_rows("bbox_overlaps", "bboxes1", bboxes1, 4), offset)
    b = upright_boxes(box_rows("bbox_overlaps", "bboxes2", bboxes2, 4), offset)
    _check_ratio("bbox_overlaps", a, b, mode, aligned)
    ratios = bevops.boxes_overlap_bev(a, b, format="xyxy", mode=mode, aligned=bool(aligned))
    return ratios.type_as(bboxes1)


@own_errors()
def boxes_iou_bev(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    """The IoU `[M,N]` of `xyxyr` boxes."""
    a, b = box_pair("boxes_iou_bev", boxes_a.detach(), boxes_b.detach(), 5)
    return bevops.boxes_overlap_bev(a, b, format="xyxyr", mode="iou").type_as(boxes_a)


@own_errors(boxes_a="bboxes1", boxes_b="bboxes2")
def box_iou_rotated(
    bboxes1: Tensor,
    bboxes2: Tensor,
    mode: Literal["iou", "iof"] = "iou",
    aligned: bool = False,
    clockwise: bool = True,
) -> Tensor:
    """The IoU or IoF of `xywhr` boxes: `[M,N]`, or `[M]` when `aligned`. Columns may follow."""
    a = box_rows("box_iou_rotated", "bboxes1", bboxes1.detach(), 5, or_more=True)[:, :5]
    b = box_rows("box_iou_rotated", "bboxes2", bboxes2.detach(), 5, or_more=True)[:, :5]
    _check_ratio("box_iou_rotated", a, b, mode, aligned)
    return bevops.boxes_overlap_bev(
        a, b, mode=mode, aligned=bool(aligned), clockwise=bool(clockwise)
    ).type_as(bboxes1)


@own_errors()
def boxes_overlap_bev(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    """The common area `[M,N]` of 7-column boxes seen from above."""
    a, b = box_pair("boxes_overlap_bev", boxes_a.detach(), boxes_b.detach(), 7)
    return bevops.boxes_overlap_bev(a, b, format="xyzwhdr").type_as(boxes_a)


@own_errors()
def boxes_iou3d(boxes_a: Tensor, boxes_b: Tensor) -> Tensor:
    """The differentiable IoU `[M,N]` by volume. z is the centre."""
    a, b = box_pair("boxes_iou3d", boxes_a, boxes_b, 7)
    return bevops.boxes_iou_3d(a, b).to(torch.promote_types(a.dtype, b.dtype))


def _rows(name: str, boxes_a: Tensor, boxes_b: Tensor, columns: int) -> tuple[Tensor, Tensor]:
    if boxes_a.shape[2:] != (columns,) or boxes_a.shape != boxes_b.shape:
        raise ValueError(
            f"{name}: boxes_a and boxes_b must have one shape [B,N,{columns}], "
            f"got {list(boxes_a.shape)} and {list(boxes_b.shape)}"
        )
    return boxes_a.flatten(0, 1), boxes_b.flatten(0, 1)


@own_errors(boxes_a="box1", boxes_b="box2")
def diff_iou_rotated_2d(box1: Tensor, box2: Tensor) -> Tensor:
    """The differentiable IoU `[B,N]` of aligned boxes `[B,N,5]`."""
    rows = _rows("diff_iou_rotated_2d", box1, box2, 5)
    iou = bevops.boxes_overlap_bev(*rows, mode="iou", aligned=True)
    return iou.view(box1.shape[:2]).to(torch.promote_types(box1.dtype, box2.dtype))


@own_errors(boxes_a="box3d1", boxes_b="box3d2")
def diff_iou_rotated_3d(box3d1: Tensor, box3d2: Tensor) -> Tensor:
    """The differentiable IoU `[B,N]` of aligned boxes `[B,N,7+]`. z is the centre."""
    rows = _rows("diff_iou_rotated_3d", box3d1[..., :7], box3d2[..., :7], 7)
    iou = bevops.boxes_iou_3d(*rows, aligned=True)
    return iou.view(box3d1.shape[:2]).to(torch.promote_types(box3d1.dtype, box3d2.dtype))


@own_errors()
def points_in_boxes_part(points: Tensor, boxes: Tensor) -> Tensor:
    """The first of `boxes [B,T,7]` round each of `points [B,M,3]`, or -1. z is the bottom face."""
    return bevops.points_in_boxes(points, boxes, origin="bottom").int()


@own_errors()
def points_in_boxes_all(points: Tensor, boxes: Tensor) -> Tensor:
    """`[B,M,T]`: 1 where a box holds a point. z is the bottom face."""
    return bevops.points_in_boxes(points, boxes, origin="bottom", all=True).int()


@own_errors()
def points_in_boxes_cpu(points: Tensor, boxes: Tensor) -> Tensor:
    """`points_in_boxes_all`, for integers too."""
    floats = (each if each.is_floating_point() else each.double() for each in (points, boxes))
    return points_in_boxes_all(*floats)
