import math

import numpy as np
from arrays import ones


def _with(array, index, value):
    array[index] = value
    return array


GOOD = {
    "boxes_overlap_bev": {"boxes_a": ones(3, 5), "boxes_b": ones(4, 5)},
    "boxes_overlap_bev_backward": {
        "grad": ones(3, 4),
        "boxes_a": ones(3, 5),
        "boxes_b": ones(4, 5),
    },
    "boxes_iou_3d": {"boxes_a": ones(3, 7), "boxes_b": ones(4, 7)},
    "boxes_iou_3d_backward": {"grad": ones(3, 4), "boxes_a": ones(3, 7), "boxes_b": ones(4, 7)},
    "nms_bev": {"boxes": ones(3, 5), "scores": ones(3), "iou_threshold": 0.5},
    "points_in_boxes": {"points": ones(2, 5, 3), "boxes": ones(2, 4, 7)},
    "points_in_boxes_all": {"points": ones(5, 3), "boxes": ones(4, 7)},
}
VALUE_ERRORS = {
    "boxes_overlap_bev": [
        ({"boxes_a": ones(3, 7)}, r"boxes_a must .* columns\(format\) = 5, got \[3,7\]"),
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
        ({"grad": ones(3), "aligned": True}, "boxes_b must have 3 rows like boxes_a, got 4"),
    ],
    "boxes_iou_3d": [
        ({"boxes_a": ones(3, 5)}, r"boxes_a must have shape \[M,7\], got \[3,5\]"),
        ({"aligned": True}, r"boxes_b must .* M = 3 as in boxes_a, got \[4,7\]"),
        ({"format": "xywhr"}, "format must be one of xyzxyzr, xyzwhdr, got 'xywhr'"),
        ({"origin": "top"}, "origin must be one of center, bottom, got 'top'"),
    ],
    "boxes_iou_3d_backward": [({"grad": ones(12)}, r"grad must have shape \[M,N\], got \[12\]")],
    "nms_bev": [
        ({"boxes": ones(3, 7)}, r"boxes must .* columns\(format\) = 5, got \[3,7\]"),
        ({"scores": ones(4)}, r"scores must .* N = 3 as in boxes, got \[4\]"),
        ({"labels": ones(2, dtype=np.int64)}, r"labels must .* N = 3 as in boxes, got \[2\]"),
        ({"iou_threshold": -0.1}, "iou_threshold must be at least 0, got -0.1"),
        ({"iou_threshold": 50}, "iou_threshold must be at most 1, got 50"),
        ({"iou_threshold": math.nan}, "iou_threshold must be at least 0, got nan"),
        ({"max_keep": -1}, "max_keep must be at least 0, got -1"),
        ({"boxes": _with(ones(3, 5), (1, 4), math.inf)}, "boxes must be finite, got .* in row 1"),
        ({"scores": _with(ones(3), 2, math.nan)}, "scores must be numbers, got NaN at index 2"),
    ],
    "points_in_boxes": [
        ({"points": ones(2, 5, 2)}, "points must have at least 3 columns, got 2"),
        ({"points": ones(5, 3)}, r"points must have shape \[B,P,F\], got \[5,3\]"),
        ({"boxes": ones(3, 4, 7)}, r"boxes must .* B = 2 as in points, got \[3,4,7\]"),
        ({"boxes": ones(2, 4, 9)}, r"boxes must have shape \[B,T,7\], got \[2,4,9\]"),
        ({"origin": "centre"}, "origin must be one of center, bottom, got 'centre'"),
    ],
}
TYPE_ERRORS = {
    "boxes_iou_3d": [
        ({"boxes_b": ones(4, 7, dtype=np.int32)}, "boxes_b must be float32 .*, got int32")
    ],
    "nms_bev": [
        ({"labels": ones(3)}, "labels must be int32 or int64, got float32"),
        ({"scores": ones(3, dtype=bool)}, "scores must be float32 .*, got (torch.)?bool"),
        ({"max_keep": 2.5}, "max_keep must be a 64-bit integer, got 2.5"),
    ],
    "points_in_boxes": [
        ({"points": ones(2, 5, 3, dtype=np.int64)}, "points must be float32 .*, got int64")
    ],
}
TOO_LARGE = {
    "boxes_overlap_bev": {"boxes_a": ones(10**6, 5), "boxes_b": ones(10**6, 5)},
    "boxes_iou_3d": {"boxes_a": ones(10**6, 7), "boxes_b": ones(10**6, 7)},
    "points_in_boxes_all": {"points": ones(4 * 10**6, 3), "boxes": ones(10**6, 7)},
}
