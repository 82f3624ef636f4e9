from dataclasses import replace

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _detections(draw: Draw, n: int) -> Arrays:
    return [3 * draw.uniform(n, 5), draw.uniform(n)]


def _labelled_detections(draw: Draw, n: int) -> Arrays:
    boxes, scores = _detections(draw, n)
    boxes[:, :2] *= 4
    return [boxes, scores, draw.integers(0, 3, n)]


_NMS = OperatorCase(
    "nms_bev", _detections, {"iou_threshold": 0.2}, features=(0, 1), fixed_size=False
)
_PADDED = replace(
    _NMS, name="nms_bev_padded", options={"iou_threshold": 0.2, "max_keep": 20}, fixed_size=True
)

CASES = {
    "nms_bev": _NMS,
    "nms_bev upright": replace(
        _NMS,
        make=lambda draw, n: [3 * draw.uniform(n, 4), draw.uniform(n)],
        options={"iou_threshold": 0.4, "format": "xyxy"},
        only_other_kernels=True,
    ),
    # CUDA takes 4096 boxes in a round.
    "nms_bev labels, two rounds": replace(
        _NMS,
        make=_labelled_detections,
        keywords=("labels",),
        large_size=4500,
        only_other_kernels=True,
    ),
    "nms_bev_padded": _PADDED,
    "nms_bev_padded labels, two rounds": replace(
        _PADDED,
        make=_labelled_detections,
        options={"iou_threshold": 0.2, "max_keep": 5000},
        keywords=("labels",),
        large_size=4500,
        only_other_kernels=True,
    ),
}
