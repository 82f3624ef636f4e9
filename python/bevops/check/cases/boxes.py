from dataclasses import replace

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _scene(draw: Draw, n: int) -> Arrays:
    return [3 * draw.uniform(2, n, 4), 3 * draw.uniform(2, 30, 7)]


def _detections(draw: Draw, n: int) -> Arrays:
    return [3 * draw.uniform(n, 5), draw.uniform(n)]


def _labelled_detections(draw: Draw, n: int) -> Arrays:
    boxes, scores = _detections(draw, n)
    boxes[:, :2] *= 4
    return [boxes, scores, draw.integers(0, 3, n)]


_OVERLAP = OperatorCase(
    "boxes_overlap_bev",
    lambda draw, n: [3 * draw.uniform(count, 5) for count in (n, 20)],
    {"mode": "iou"},
    features=(0, 1),
    differentiable=(0, 1),
    large_size=700,
)
_IOU_3D = OperatorCase(
    "boxes_iou_3d",
    lambda draw, n: [1 + 2 * draw.uniform(n, 7) for _ in range(2)],
    {"aligned": True},
    features=(0, 1),
    differentiable=(0, 1),
)
_NMS = OperatorCase(
    "nms_bev", _detections, {"iou_threshold": 0.2}, features=(0, 1), fixed_size=False
)

CASES = {
    "boxes_overlap_bev": _OVERLAP,
    "boxes_overlap_bev aligned": replace(
        _OVERLAP,
        make=lambda draw, n: [3 * draw.uniform(n, 5) for _ in range(2)],
        options={"aligned": True},
        only_other_kernels=True,
    ),
    "boxes_iou_3d": _IOU_3D,
    "boxes_iou_3d all pairs": replace(
        _IOU_3D,
        make=lambda draw, n: [1 + 2 * draw.uniform(count, 7) for count in (20, n)],
        options={},
        large_size=300,
        only_other_kernels=True,
    ),
    "nms_bev": _NMS,
    # CUDA takes 4096 boxes in a round.
    "nms_bev labels, two rounds": replace(
        _NMS,
        make=_labelled_detections,
        keywords=("labels",),
        large_size=4500,
        only_other_kernels=True,
    ),
    "points_in_boxes": OperatorCase("points_in_boxes", _scene, features=(0, 1)),
    "points_in_boxes_all": OperatorCase("points_in_boxes_all", _scene, features=(0, 1)),
}
