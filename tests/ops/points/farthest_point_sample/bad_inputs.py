import numpy as np

from tests.support.arrays import ones

GOOD = {
    "farthest_point_sample": {"points": ones(4, 2), "count": 2},
}

VALUE_ERRORS = {
    "farthest_point_sample": [
        ({"points": ones(4)}, r"points must have shape \[N,D\] or \[B,N,D\], got \[4\]"),
        ({"points": ones(2, 4, 2), "ptr": [0, 4]}, r"points must have shape \[N,D\] beside ptr"),
        ({"count": -1}, "count must be at least 0, got -1"),
        ({"start": 4}, "start must be from 0 to 3, got 4 for scene 0"),
        ({"ptr": []}, "ptr must hold at least the offset 0"),
        ({"ptr": [0, 5]}, "ptr must rise from 0 to 4, got 5"),
        ({"ptr": [0, 3, 4], "starts": [2, 1]}, "starts must be from 0 to 0, got 1 for scene 1"),
        ({"ptr": [0, 3, 4], "counts": [1, 3]}, "counts must be from 0 to count = 2, got 3"),
        ({"ptr": [0, 3, 4], "counts": [1]}, r"counts must have shape .* = 2, got \[1\]"),
        ({"start": 1, "starts": [1]}, "expected start or starts, got both"),
    ],
}

TYPE_ERRORS = {
    "farthest_point_sample": [({"points": ones(4, 2, dtype=np.int32)}, "points must be float32")],
}

TOO_LARGE = {
    "farthest_point_sample": {"count": 2**62},
}
