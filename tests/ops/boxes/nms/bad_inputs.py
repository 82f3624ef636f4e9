import math

import numpy as np

from tests.support.arrays import ones


def _with(array, index, value):
    array[index] = value
    return array


_DETECTIONS = {"boxes": ones(3, 5), "scores": ones(3), "iou_threshold": 0.5}

GOOD = {"nms_bev": _DETECTIONS, "nms_bev_padded": _DETECTIONS | {"max_keep": 2}}

_BAD_DETECTIONS = [
    ({"boxes": ones(3, 7)}, r"boxes must .* columns\(format\) = 5, got \[3,7\]"),
    ({"scores": ones(4)}, r"scores must .* N = 3 as in boxes, got \[4\]"),
    ({"labels": ones(2, dtype=np.int64)}, r"labels must .* N = 3 as in boxes, got \[2\]"),
    ({"iou_threshold": -0.1}, "iou_threshold must be at least 0, got -0.1"),
    ({"iou_threshold": 50}, "iou_threshold must be at most 1, got 50"),
    ({"iou_threshold": math.nan}, "iou_threshold must be at least 0, got nan"),
    ({"max_keep": -1}, "max_keep must be at least 0, got -1"),
    ({"boxes": _with(ones(3, 5), (1, 4), math.inf)}, "boxes must be finite, got .* in row 1"),
    ({"scores": _with(ones(3), 2, math.nan)}, "scores must be numbers, got NaN at index 2"),
]
VALUE_ERRORS = {"nms_bev": _BAD_DETECTIONS, "nms_bev_padded": _BAD_DETECTIONS}

TYPE_ERRORS = {
    "nms_bev": [
        ({"labels": ones(3)}, "labels must be int32 or int64, got float32"),
        ({"scores": ones(3, dtype=bool)}, "scores must be float32 .*, got (torch.)?bool"),
        ({"max_keep": 2.5}, "max_keep must be a 64-bit integer, got 2.5"),
    ],
    "nms_bev_padded": [({"max_keep": None}, "max_keep must be a 64-bit integer, got None")],
}

TOO_LARGE = {"nms_bev_padded": {"max_keep": 2**62}}
