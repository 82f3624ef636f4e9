"""Non-maximum suppression into a fixed number of places."""

from collections.abc import Sequence

from bevops._arrays import Array
from bevops._call import call
from bevops.ops.boxes.common import BoxFormat

__all__ = ["nms_bev_padded"]


def nms_bev_padded(
    boxes: Array,
    scores: Array,
    iou_threshold: float,
    max_keep: int,
    *,
    format: BoxFormat = "xywhr",
    labels: "Array | None" = None,
    clockwise: bool = True,
    degrees: bool = False,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """`nms_bev` with results of a fixed size, for CUDA graphs and export.

    A box that is not finite, or a NaN score, raises `ValueError` on the CPU. On CUDA it fails a
    device-side assertion, since the call does not wait for the device.

    Args:
        boxes: `[N,4]`, `[N,5]` or `[N,7]`, according to `format`.
        scores: `[N]`, where higher is better.
        iou_threshold: From 0 to 1. A box is dropped if its IoU with a kept box is greater than
            this.
        max_keep: The most boxes to keep, over all labels, and so the length of the result.
        format: The columns, as in `nms_bev`.
        labels: Integers `[N]`. If given, only boxes with the same label suppress each other.
        clockwise: Whether a positive angle turns x towards y, as in mmcv. False negates the angle.
        degrees: Whether angles are in degrees rather than radians.
        out: Two arrays to fill in place of new ones.

    Returns:
        `(kept, count)`, both int64. `kept [max_keep]` holds the indices of the kept boxes, best
        score first and padded with -1. `count` has no axes, and says how many there are.

    Example:
        >>> boxes = np.float32([[0, 0, 4, 2, 0], [1, 0, 4, 2, 0], [9, 0, 4, 2, 0]])
        >>> kept, count = bevops.nms_bev_padded(boxes, np.float32([0.8, 0.9, 0.5]), 0.5, 4)
        >>> kept.tolist(), count.item()
        ([1, 2, -1, -1], 2)
    """
    options = iou_threshold, max_keep, format, clockwise, degrees
    result: tuple[Array, Array] = call("nms_bev_padded", boxes, scores, labels, *options, out=out)
    return result
