import oracles
import torch

from operator_cases.case import OperatorCase

CASES = {
    "boxes_overlap_bev": OperatorCase(
        "boxes_overlap_bev",
        lambda n: [3 * torch.rand(count, 5) for count in (n, 70)],
        oracles.boxes_overlap_bev,
        {"mode": "iou"},
    ),
}
