"""Overlaps and suppression, for boxes given by their centres or by their corners."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

import bevops
from bevops.compat.extensions.calls import Kernels, fill, fill_start
from bevops.compat.mmcv import nms3d, nms3d_normal


def overlap_kernel(**options: Any) -> Callable[[Tensor, Tensor, Tensor], None]:
    def overlap(boxes_a: Tensor, boxes_b: Tensor, out: Tensor) -> None:
        fill(out, bevops.boxes_overlap_bev(boxes_a, boxes_b, **options))

    return overlap


def suppress_sorted(
    nms: Callable[[Tensor, Tensor, float], Tensor], boxes: Tensor, keep: Tensor, threshold: float
) -> int:
    """The 7-column boxes come best first. Equal scores leave them in that order."""
    return fill_start(keep, nms(boxes, boxes.new_zeros(len(boxes)), threshold))


def _suppress_corners(
    nms: Callable[[Tensor, Tensor, float], Tensor],
    boxes: Tensor,
    keep: Tensor,
    threshold: float,
    device_id: int | None = None,
) -> int:
    if boxes.shape[1:] != (5,):
        raise ValueError(f"nms: boxes must have shape [N,5], got {list(boxes.shape)}")
    # In float64, centres and sizes describe exactly the boxes that the corners do.
    low, high, angle = boxes.double().split(2, 1)
    flat = torch.zeros_like(angle)
    centred = torch.cat([(low + high) / 2, flat, high - low, flat, -angle], 1)
    return suppress_sorted(nms, centred, keep, threshold)


CORNER_KERNELS: Kernels = {
    "boxes_overlap_bev_gpu": overlap_kernel(format="xyxyr", clockwise=False),
    "boxes_iou_bev_gpu": overlap_kernel(format="xyxyr", clockwise=False, mode="iou"),
    "nms_gpu": partial(_suppress_corners, nms3d),
    "nms_normal_gpu": partial(_suppress_corners, nms3d_normal),
}
