"""The boxes that hold each point."""

from typing import Any

from bevops._arrays import Array
from bevops._call import call
from bevops.ops.boxes.common import Box3dFormat, BoxOrigin

__all__ = ["points_in_boxes", "points_in_boxes_all"]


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
    result: Array = call(name, points, boxes, format, origin, clockwise, degrees)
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
