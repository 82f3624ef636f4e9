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
    """Greedy non-maximum suppression. Returns the kept boxes' indices, best score first.

    A box is suppressed when its IoU with a kept box of the same label, seen from above, is greater
    than `iou_threshold`. Tied scores go to the lower index. `max_keep` counts over all labels.
    """
    result: Array = call(
        "nms_bev", boxes, scores, labels, iou_threshold, format, max_keep, clockwise, degrees
    )
    return result
