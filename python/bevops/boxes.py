"""Rotated boxes."""

from typing import Any, Literal, TypeAlias

from bevops._arrays import Array
from bevops._call import call

__all__ = [
    "boxes_iou_3d",
    "boxes_iou_3d_backward",
    "boxes_overlap_bev",
    "boxes_overlap_bev_backward",
    "nms_bev",
    "points_in_boxes",
    "points_in_boxes_all",
]

BoxFormat: TypeAlias = Literal["xyxyr", "xywhr", "xyzxyzr", "xyzwhdr"]
Box3dFormat: TypeAlias = Literal["xyzxyzr", "xyzwhdr"]
BoxOrigin: TypeAlias = Literal["center", "bottom"]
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


def nms_bev(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    *,
    format: BoxFormat = "xywhr",
    labels: "Array | None" = None,
    max_keep: int | None = None,
    clockwise: bool = True,
    degrees: bool = False,
) -> Array:
    """Greedy non-maximum suppression. Returns the kept boxes' indices, best score first.

    A box is suppressed when its IoU with a kept box of the same label, seen from above, is greater
    than `iou_threshold`. Tied scores go to the lower index. `max_keep` counts over all labels.
    """
    result: Array = call(
        "nms_bev", boxes, scores, labels, iou_threshold, format, max_keep, clockwise, degrees
    )
    return result


def points_in_boxes(
    points: Array,
    boxes: Array,
    *,
    origin: BoxOrigin = "center",
    all: bool = False,
    format: Box3dFormat = "xyzwhdr",
    clockwise: bool = True,
    degrees: bool = False,
) -> Array:
    """The lowest index of the `boxes [T,7]` that hold each of `points [P,3+]`, or -1.

    With `all`, a boolean `[P,T]` instead. Both arrays may have a leading batch axis. A point on a
    box's side is outside, and one on its top or bottom face is inside.
    """
    name = "points_in_boxes_all" if all else "points_in_boxes"
    options = format, origin, clockwise, degrees
    one_scene = _is_one_scene(points) and _is_one_scene(boxes)
    batched = (points[None], boxes[None]) if one_scene else (points, boxes)
    found = call(name, *batched, *options)
    result: Array = found[0] if one_scene else found
    return result


def points_in_boxes_all(
    points: Array,
    boxes: Array,
    *,
    origin: BoxOrigin = "center",
    format: Box3dFormat = "xyzwhdr",
    clockwise: bool = True,
    degrees: bool = False,
) -> Array:
    """`points_in_boxes` with `all=True`, under its name in `plan`, `schema` and `torch.ops`."""
    return points_in_boxes(
        points, boxes, origin=origin, all=True, format=format, clockwise=clockwise, degrees=degrees
    )


def _is_one_scene(array: Any) -> bool:
    return getattr(array, "ndim", None) == 2
