import oracles
import torch

from operator_cases.case import OperatorCase


def _scene(n):
    return [3 * torch.rand(2, n, 4), 3 * torch.rand(2, 30, 7)]


CASES = {
    "boxes_overlap_bev": OperatorCase(
        "boxes_overlap_bev",
        lambda n: [3 * torch.rand(count, 5) for count in (n, 20)],
        oracles.boxes_overlap_bev,
        {"mode": "iou"},
        features=(0, 1),
        differentiable=(0, 1),
    ),
    "boxes_iou_3d": OperatorCase(
        "boxes_iou_3d",
        lambda n: [1 + 2 * torch.rand(n, 7) for _ in range(2)],
        oracles.boxes_iou_3d,
        {"aligned": True},
        features=(0, 1),
        differentiable=(0, 1),
    ),
    "nms_bev": OperatorCase(
        "nms_bev",
        lambda n: [3 * torch.rand(n, 5), torch.rand(n)],
        oracles.nms_bev,
        {"iou_threshold": 0.2},
        features=(0, 1),
        fixed_size=False,
    ),
    "points_in_boxes": OperatorCase(
        "points_in_boxes", _scene, oracles.points_in_boxes, features=(0, 1)
    ),
    "points_in_boxes_all": OperatorCase("points_in_boxes_all", _scene, oracles.points_in_boxes_all),
}
