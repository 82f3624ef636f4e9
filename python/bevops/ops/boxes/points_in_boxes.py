"""The boxes that hold each point."""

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
    out: Array | None = None,
) -> Array:
    """Finds the box that holds each point.

    A point on a box's side is outside it, and one on its top or bottom face is inside.

    Args:
        points: `[P,F]` or `[B,P,F]`, whose first three columns are x, y and z.
        boxes: `[T,7]`, or `[B,T,7]` if the points have a batch axis.
        origin: Whether z in "xyzwhdr" is a box's "center" or its "bottom" face.
        all: Whether to report every box that holds a point, not only the first.
        format: The columns: "xyzwhdr" (centre, size, angle) or "xyzxyzr" (corners before turning,
            angle).
        clockwise: Whether a positive angle turns x towards y, as in mmcv. False negates the angle.
        degrees: Whether angles are in degrees rather than radians.
        out: An array to fill in place of a new one.

    Returns:
        int64 `[P]`: the lowest index of a box that holds the point, or -1. With `all`, bool
        `[P,T]`. A batch axis comes first if the inputs have one.

    Example:
        >>> boxes = np.float32([[0, 0, 0, 2, 2, 2, 0], [1, 0, 0, 2, 2, 2, 0]])
        >>> points = np.float32([[0.5, 0, 0], [1.5, 0, 0], [5, 0, 0]])
        >>> bevops.points_in_boxes(points, boxes).tolist()
        [0, 1, -1]
    """
    name = "points_in_boxes_all" if all else "points_in_boxes"
    result: Array = call(name, points, boxes, format, origin, clockwise, degrees, out=out)
    return result


def points_in_boxes_all(
    points: Array,
    boxes: Array,
    *,
    origin: BoxOrigin = "center",
    format: Box3dFormat = "xyzwhdr",
    clockwise: bool = True,
    degrees: bool = False,
    out: Array | None = None,
) -> Array:
    """Tests every point against every box.

    This is `points_in_boxes` with `all=True`, under its name in `plan`, `schema` and `torch.ops`.

    Args:
        points: `[P,F]` or `[B,P,F]`, whose first three columns are x, y and z.
        boxes: `[T,7]`, or `[B,T,7]` if the points have a batch axis.
        origin: Whether z in "xyzwhdr" is a box's "center" or its "bottom" face.
        format: The columns: "xyzwhdr" (centre, size, angle) or "xyzxyzr" (corners before turning,
            angle).
        clockwise: Whether a positive angle turns x towards y, as in mmcv. False negates the angle.
        degrees: Whether angles are in degrees rather than radians.
        out: An array to fill in place of a new one.

    Returns:
        bool `[P,T]` or `[B,P,T]`: whether each box holds each point.

    Example:
        >>> boxes = np.float32([[0, 0, 0, 2, 2, 2, 0], [1, 0, 0, 2, 2, 2, 0]])
        >>> points = np.float32([[0.5, 0, 0], [1.5, 0, 0], [5, 0, 0]])
        >>> bevops.points_in_boxes_all(points, boxes).tolist()
        [[True, True], [False, True], [False, False]]
    """
    return points_in_boxes(
        points,
        boxes,
        origin=origin,
        all=True,
        format=format,
        clockwise=clockwise,
        degrees=degrees,
        out=out,
    )
