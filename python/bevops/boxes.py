"""Rotated boxes."""

from typing import Literal, TypeAlias

from bevops._call import Array, call

__all__ = ["boxes_overlap_bev"]

BoxFormat: TypeAlias = Literal["xyxyr", "xywhr", "xyzxyzr", "xyzwhdr"]


def boxes_overlap_bev(
    boxes_a: Array,
    boxes_b: Array,
    *,
    format: BoxFormat = "xywhr",
    mode: Literal["overlap", "iou", "iof"] = "overlap",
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
