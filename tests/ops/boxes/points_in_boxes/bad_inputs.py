import numpy as np

from tests.support.arrays import ones

GOOD = {
    "points_in_boxes": {"points": ones(2, 5, 3), "boxes": ones(2, 4, 7)},
    "points_in_boxes_all": {"points": ones(5, 3), "boxes": ones(4, 7)},
}

VALUE_ERRORS = {
    "points_in_boxes": [
        ({"points": ones(2, 5, 2)}, "points must have at least 3 columns, got 2"),
        ({"points": ones(5, 3)}, r"boxes must have shape \[T,7\], got \[2,4,7\]"),
        ({"points": ones(3)}, r"points must have shape \[P,F\] or \[B,P,F\], got \[3\]"),
        ({"boxes": ones(3, 4, 7)}, r"boxes must .* B = 2 as in points, got \[3,4,7\]"),
        ({"boxes": ones(2, 4, 9)}, r"boxes must have shape \[B,T,7\], got \[2,4,9\]"),
        ({"origin": "centre"}, "origin must be one of center, bottom, got 'centre'"),
    ],
}

TYPE_ERRORS = {
    "points_in_boxes": [
        ({"points": ones(2, 5, 3, dtype=np.int64)}, "points must be float32 .*, got int64")
    ],
}

TOO_LARGE = {
    "points_in_boxes_all": {"points": ones(4 * 10**6, 3), "boxes": ones(10**6, 7)},
}
