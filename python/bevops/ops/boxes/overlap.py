"""The overlap and IoU of rotated boxes."""

from collections.abc import Sequence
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
    out: Array | None = None,
) -> Array:
    """Measures how much rotated boxes overlap, seen from above.

    Boxes with a gap between them give exactly 0. The result is differentiable in both arrays.

    Args:
        boxes_a: `[M,4]`, `[M,5]` or `[M,7]`, according to `format`.
        boxes_b: `[N,4]`, `[N,5]` or `[N,7]`, in the same format.
        format: The columns: "xywhr" (centre, size, angle), "xyxyr" (corners before turning, angle),
            their 7-column forms "xyzwhdr" and "xyzxyzr", whose z is ignored, or "xyxy" (the corners
            of an upright box).
        mode: "overlap" for the common area, "iou" for that area over the union's, or "iof" for that
            area over the area of the box from `boxes_a`.
        clockwise: Whether a positive angle turns x towards y, as in mmcv. False negates the angle.
        aligned: Whether to pair row i with row i only, which needs M = N.
        margin: Each box first grows by half of this on every side.
        degrees: Whether angles are in degrees rather than radians.
        out: An array to fill in place of a new one.

    Returns:
        `[M,N]`, or `[M]` when `aligned`. It is float64 if either input is, and otherwise float32.

    Example:
        >>> car = np.float32([[0, 0, 4, 2, 0]])
        >>> others = np.float32([[1, 0, 4, 2, 0], [0, 0, 2, 2, 0], [9, 0, 4, 2, 0]])
        >>> bevops.boxes_overlap_bev(car, others).tolist()
        [[6.0, 4.0, 0.0]]
    """
    result: Array = call(
        "boxes_overlap_bev",
        boxes_a,
        boxes_b,
        format,
        mode,
        clockwise,
        aligned,
        margin,
        degrees,
        out=out,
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
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """The gradients of `boxes_overlap_bev`, for use without autograd.

    Args:
        grad: The gradient of the result: `[M,N]`, or `[M]` when `aligned`.
        boxes_a, boxes_b: The boxes, `[M,5 or 7]` and `[N,5 or 7]`.
        format, mode, clockwise, aligned, margin, degrees: The options of the forward call.
        out: Two arrays to fill in place of new ones.

    Returns:
        `(grad_a, grad_b)`, with the shapes and types of `boxes_a` and `boxes_b`.

    Example:
        >>> small, large = np.float32([[0, 0, 4, 2, 0]]), np.float32([[0, 0, 8, 8, 0]])
        >>> grad_a, grad_b = bevops.boxes_overlap_bev_backward(np.float32([[1]]), small, large)
        >>> grad_a[0, 2:4].tolist()  # the common area is the small box's w * h
        [2.0, 4.0]
    """
    options = format, mode, clockwise, aligned, margin, degrees
    result: tuple[Array, Array] = call(
        "boxes_overlap_bev_backward", grad, boxes_a, boxes_b, *options, out=out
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
    out: Array | None = None,
) -> Array:
    """The intersection over union (IoU), by volume, of boxes that turn about the z axis.

    The result is differentiable in both arrays.

    Args:
        boxes_a: `[M,7]`.
        boxes_b: `[N,7]`.
        aligned: Whether to pair row i with row i only, which needs M = N.
        origin: Whether z in "xyzwhdr" is a box's "center" or its "bottom" face.
        format: The columns: "xyzwhdr" (centre, size, angle) or "xyzxyzr" (corners before turning,
            angle).
        clockwise: Whether a positive angle turns x towards y, as in mmcv. False negates the angle.
        degrees: Whether angles are in degrees rather than radians.
        out: An array to fill in place of a new one.

    Returns:
        `[M,N]`, or `[M]` when `aligned`. It is float64 if either input is, and otherwise float32.

    Example:
        >>> tall, short = np.float32([[0, 0, 0, 2, 2, 4, 0]]), np.float32([[0, 0, 1, 2, 2, 2, 0]])
        >>> bevops.boxes_iou_3d(tall, short).tolist()
        [[0.5]]
    """
    result: Array = call(
        "boxes_iou_3d", boxes_a, boxes_b, format, origin, clockwise, aligned, degrees, out=out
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
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """The gradients of `boxes_iou_3d`, for use without autograd.

    Args:
        grad: The gradient of the result: `[M,N]`, or `[M]` when `aligned`.
        boxes_a, boxes_b: The boxes, `[M,7]` and `[N,7]`.
        aligned, origin, format, clockwise, degrees: The options of the forward call.
        out: Two arrays to fill in place of new ones.

    Returns:
        `(grad_a, grad_b)`, with the shapes and types of `boxes_a` and `boxes_b`.

    Example:
        >>> small, large = np.float32([[0, 0, 0, 2, 2, 2, 0]]), np.float32([[0, 0, 0, 4, 4, 4, 0]])
        >>> grad_a, grad_b = bevops.boxes_iou_3d_backward(np.float32([[1]]), small, large)
        >>> grad_a[0, 3:6].tolist()  # the IoU is the small box's volume over 64
        [0.0625, 0.0625, 0.0625]
    """
    options = format, origin, clockwise, aligned, degrees
    result: tuple[Array, Array] = call(
        "boxes_iou_3d_backward", grad, boxes_a, boxes_b, *options, out=out
    )
    return result
