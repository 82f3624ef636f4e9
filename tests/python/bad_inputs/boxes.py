import math

from arrays import ones

GOOD = {
    "boxes_overlap_bev": {"boxes_a": ones(3, 5), "boxes_b": ones(4, 5)},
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
}
TYPE_ERRORS = {}
TOO_LARGE = {"boxes_overlap_bev": {"boxes_a": ones(10**6, 5), "boxes_b": ones(10**6, 5)}}
