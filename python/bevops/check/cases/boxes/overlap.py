from dataclasses import replace

from bevops.check.cases.case import OperatorCase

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

CASES = {
    "boxes_overlap_bev": _OVERLAP,
    "boxes_overlap_bev aligned": replace(
        _OVERLAP,
        make=lambda draw, n: [3 * draw.uniform(n, 5) for _ in range(2)],
        options={"aligned": True},
        only_other_kernels=True,
    ),
    "boxes_overlap_bev upright": replace(
        _OVERLAP,
        make=lambda draw, n: [3 * draw.uniform(count, 4) for count in (n, 20)],
        options={"format": "xyxy", "mode": "iou"},
        large_size=300,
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
}
