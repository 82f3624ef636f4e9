"""Non-maximum suppression of rotated boxes."""

from bevops._arrays import Array
from bevops._call import call
from bevops.ops.boxes.common import BoxFormat

__all__ = ["nms_bev"]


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
    """Greedy non-maximum suppression (NMS) of rotated boxes, seen from above.

    Boxes are visited from the best score down, with ties to the lower index. A box that is not
    finite, or a NaN score, raises `ValueError`.

    Args:
        boxes: `[N,4]`, `[N,5]` or `[N,7]`, according to `format`.
        scores: `[N]`, where higher is better.
        iou_threshold: From 0 to 1. A box is dropped if its IoU with a kept box is greater than
            this.
        format: The columns: "xywhr" (centre, size, angle), "xyxyr" (corners before turning, angle),
            their 7-column forms "xyzwhdr" and "xyzxyzr", whose z is ignored, or "xyxy" (the corners
            of an upright box).
        labels: Integers `[N]`. If given, only boxes with the same label suppress each other.
        max_keep: The most boxes to keep, over all labels. None is no limit.
        clockwise: Whether a positive angle turns x towards y, as in mmcv. False negates the angle.
        degrees: Whether angles are in degrees rather than radians.

    Returns:
        The int64 indices `[K]` of the kept boxes, best score first.

    Example:
        >>> boxes = np.float32([[0, 0, 4, 2, 0], [1, 0, 4, 2, 0], [9, 0, 4, 2, 0]])
        >>> bevops.nms_bev(boxes, np.float32([0.8, 0.9, 0.5]), 0.5).tolist()
        [1, 2]
    """
    result: Array = call(
        "nms_bev", boxes, scores, labels, iou_threshold, format, max_keep, clockwise, degrees
    )
    return result
