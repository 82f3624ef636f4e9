import numpy as np

from tests.support.arrays import ones

GOOD = {
    "voxel_reduce": {"features": ones(4, 2), "coords": ones(4, 3, dtype=np.int32)},
    "voxel_reduce_backward": {
        "grad": ones(2, 2),
        "features": ones(3, 2),
        "inverse": np.array([0, 1, -1]),
    },
}

VALUE_ERRORS = {
    "voxel_reduce": [
        ({"reduce": "min"}, "reduce must be one of max, sum, mean, got 'min'"),
        ({"coords": ones(4, 2, dtype=np.int32)}, r"coords must have shape \[N,3\] or \[N,4\]"),
        ({"coords": ones(3, 3, dtype=np.int32)}, "coords must .* N = 4 as in features"),
    ],
    "voxel_reduce_backward": [
        ({"inverse": np.array([0, 2, 1])}, "inverse must be from -1 to 1, got 2 at index 1"),
    ],
}

TYPE_ERRORS = {
    "voxel_reduce": [({"coords": ones(4, 3)}, "coords must be int32 or int64, got float32")],
}
