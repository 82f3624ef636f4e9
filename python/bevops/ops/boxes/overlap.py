"""The overlap and IoU of rotated boxes."""

from typing import Literal, TypeAlias

from bevops._arrays import Array
from bevops._call import call
from bevops.ops.boxes.common import Box3dFormat, BoxFormat, BoxOrigin

__all__ = [
    "boxes_iou_3d",
    "boxes_iou_3d_backward",
    "boxes_overlap_bev",
    "boxes_overlap_bev_backward",
]

OverlapMode: TypeAlias = Literal["overlap", "iou", "iof"]


def boxes_overlap_bev(
    boxes_a: Array,
    boxes_b: Array,
    *,
    format: BoxFormat = "xywhr",
    mode: OverlapMode = "overlap",
    clockwise: bool = True,
    aligned: bool = False,
    margin: float = 0.0,
    degrees: bool = False,
) -> Array:
    """Measures the overlap of rotated boxes seen from above: `[M,N]`, or `[M]` when `aligned`.

    `mode` gives the common area, that area over the union's, or that area over a's. Boxes with a
    gap between them give exactly 0. `clockwise=True` maps an offset (u, v) to
    (u cos - v sin, u sin + v cos), as mmcv does. Boxes first grow by `margin / 2` on every side.
    """
    result: Array = call(
        "boxes_overlap_bev", boxes_a, boxes_b, format, mode, clockwise, aligned, margin, degrees
    )
    return result


def boxes_overlap_bev_backward(
    grad: Array,
    boxes_a: Array,
    boxes_b: Array,
    *,
    format: BoxFormat = "xywhr",
    mode: OverlapMode = "overlap",
    clockwise: bool = True,
    aligned: bool = False,
    margin: float = 0.0,
    degrees: bool = False,
) -> tuple[Array, Array]:
    """The gradients of `boxes_a` and `boxes_b`, from that of `boxes_overlap_bev`'s result."""
    options = format, mode, clockwise, aligned, margin, degrees
    result: tuple[Array, Array] = call(
        "boxes_overlap_bev_backward", grad, boxes_a, boxes_b, *options
    )
    return result


def boxes_iou_3d(
    boxes_a: Array,
    boxes_b: Array,
    *,
    aligned: bool = False,
    origin: BoxOrigin = "center",
    format: Box3dFormat = "xyzwhdr",
    clockwise: bool = True,
    degrees: bool = False,
) -> Array:
    """The IoU by volume of upright boxes `[M,7]` and `[N,7]`: `[M,N]`, or `[M]` when `aligned`.

    `origin` says whether z names a box's centre or its bottom face.
    """
    result: Array = call(
        "boxes_iou_3d", boxes_a, boxes_b, format, origin, clockwise, aligned, degrees
    )
    return result


def boxes_iou_3d_backward(
    grad: Array,
    boxes_a: Array,
    boxes_b: Array,
    *,
    aligned: bool = False,
    origin: BoxOrigin = "center",
    format: Box3dFormat = "xyzwhdr",
    clockwise: bool = True,
    degrees: bool = False,
) -> tuple[Array, Array]:
    """The gradients of `boxes_a` and `boxes_b`, from that of `boxes_iou_3d`'s result."""
    options = format, origin, clockwise, aligned, degrees
    result: tuple[Array, Array] = call("boxes_iou_3d_backward", grad, boxes_a, boxes_b, *options)
    return result
