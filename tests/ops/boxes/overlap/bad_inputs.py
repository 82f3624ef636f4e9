import math

import numpy as np

from tests.support.arrays import ones

GOOD = {
    "boxes_overlap_bev": {"boxes_a": ones(3, 5), "boxes_b": ones(4, 5)},
    "boxes_overlap_bev_backward": {
        "grad": ones(3, 4),
        "boxes_a": ones(3, 5),
        "boxes_b": ones(4, 5),
    },
    "boxes_iou_3d": {"boxes_a": ones(3, 7), "boxes_b": ones(4, 7)},
    "boxes_iou_3d_backward": {"grad": ones(3, 4), "boxes_a": ones(3, 7), "boxes_b": ones(4, 7)},
}

VALUE_ERRORS = {
    "boxes_overlap_bev": [
        ({"boxes_a": ones(3, 7)}, r"boxes_a must .* columns\(format\) = 5, got \[3,7\]"),
        ({"format": "xyxy"}, r"boxes_a must .* = 4, got \[3,5\]"),
        ({"format": "xyzwhdr"}, r"boxes_a must .* = 7, got \[3,5\]"),
        ({"aligned": True}, r"boxes_b must .* M = 3 as in boxes_a, got \[4,5\]"),
        ({"format": "xywh"}, "format must be one of .*, got 'xywh'"),
        ({"mode": "giou"}, "mode must be one of overlap, iou, iof, got 'giou'"),
        ({"margin": -1.0}, "margin must be at least 0, got -1"),
        ({"margin": math.nan}, "margin must be at least 0, got nan"),
        ({"margin": math.inf}, "margin must be at most .*, got inf"),
    ],
    "boxes_overlap_bev_backward": [
        ({"grad": ones(3, 5)}, r"boxes_b must .* N = 5 as in grad, got \[4,5\]"),
        ({"grad": ones(3), "aligned": True}, r"boxes_b must .* M = 3 as in grad, got \[4,5\]"),
    ],
    "boxes_iou_3d": [
        ({"boxes_a": ones(3, 5)}, r"boxes_a must have shape \[M,7\], got \[3,5\]"),
        ({"aligned": True}, r"boxes_b must .* M = 3 as in boxes_a, got \[4,7\]"),
        ({"format": "xywhr"}, "format must be one of xyzxyzr, xyzwhdr, got 'xywhr'"),
        ({"origin": "top"}, "origin must be one of center, bottom, got 'top'"),
    ],
    "boxes_iou_3d_backward": [({"grad": ones(12)}, r"grad must have shape \[M,N\], got \[12\]")],
}

TYPE_ERRORS = {
    "boxes_iou_3d": [
        ({"boxes_b": ones(4, 7, dtype=np.int32)}, "boxes_b must be float32 .*, got int32")
    ],
}

TOO_LARGE = {
    "boxes_overlap_bev": {"boxes_a": ones(10**6, 5), "boxes_b": ones(10**6, 5)},
    "boxes_iou_3d": {"boxes_a": ones(10**6, 7), "boxes_b": ones(10**6, 7)},
}
