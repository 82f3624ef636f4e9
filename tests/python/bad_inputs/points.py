import math

import numpy as np
from arrays import ones

_GRID = {"points": ones(4, 3), "voxel_size": [1, 1, 1], "point_range": [0, 0, 0, 4, 4, 4]}
_BAD_GRIDS = [
    ({"points": ones(4, 2)}, r"points must have at least the 3 columns x, y and z, got \[4,2\]"),
    ({"voxel_size": [1, 1]}, r"voxel_size must be 3 numbers, got \[1, 1\]"),
    ({"voxel_size": [1, 0, 1]}, "voxel_size must be positive and finite, got 0 along y"),
    ({"voxel_size": [math.nan, 1, 1]}, "size_x must .*, got nan"),
    (
        {"point_range": [0, 0, 4, 4, 4, 0]},
        "point_range must span .*, got 4 to 0 in steps of 1 along z",
    ),
    ({"point_range": [0, 0, 0, math.inf, 4, 4]}, "point_range must span from 1 to 2147483647"),
    ({"ptr": [0, 3]}, "ptr must rise from 0 to 4, got 3"),
    ({"batch": [0, 0, 0, 2**31]}, "batch must be sorted, from 0 to 2147483647, got 2147483648"),
]
_BAD_GRAPHS = [
    ({"x": ones(4)}, r"x must have shape \[N,D\], got \[4\]"),
    ({"ptr": [0, 4], "batch": [0] * 4}, "expected ptr or batch, got both"),
    ({"batch": [0, 1, 0, 1]}, "batch must be sorted .*, got 0 at index 2 after 1"),
]
_MILLION = np.random.default_rng(0).random((10**6, 2), np.float32)

GOOD = {
    "radius": {"x": ones(4, 2), "y": ones(3, 2), "r": 1.0},
    "radius_padded": {"x": ones(4, 2), "y": ones(3, 2), "r": 1.0, "max_num_neighbors": 2},
    "radius_graph": {"x": ones(4, 2), "r": 1.0},
    "knn": {"x": ones(4, 2), "y": ones(3, 2), "k": 2},
    "knn_graph": {"x": ones(4, 2), "k": 2},
    "farthest_point_sample": {"points": ones(4, 2), "count": 2},
    "voxel_coords": _GRID,
    "voxelize": _GRID | {"max_points": 2, "max_voxels": 2},
    "voxel_reduce": {"features": ones(4, 2), "coords": ones(4, 3, dtype=np.int32)},
    "voxel_reduce_backward": {
        "grad": ones(2, 2),
        "features": ones(3, 2),
        "inverse": np.array([0, 1, -1]),
    },
}
VALUE_ERRORS = {
    "radius": [
        ({"r": -1.0}, "r must be at least 0, got -1"),
        ({"r": math.nan}, "r must be at least 0, got nan"),
        ({"y": ones(3, 3)}, r"y must .* D = 2 as in x, got \[3,3\]"),
        ({"max_num_neighbors": -1}, "max_num_neighbors must be at least 0, got -1"),
        ({"keep": "last"}, "keep must be one of first, nearest, got 'last'"),
        ({"ptr_x": [0, 4]}, "expected ptr_y or batch_y since x has scenes, got neither"),
        (
            {"ptr_x": [0, 4], "batch_x": [0] * 4, "ptr_y": [0, 3]},
            "expected ptr_x or batch_x, got both",
        ),
        ({"ptr_x": [0, 4], "ptr_y": [0, 1, 3]}, r"ptr_y must .* B\+1 = 2"),
        ({"ptr_x": [], "ptr_y": []}, "ptr_x must hold at least the offset 0"),
        (
            {"ptr_x": [0, 3, 2, 4], "ptr_y": [0, 1, 2, 3]},
            "ptr_x must rise from 0 to 4, got 2 at index 2 after 3",
        ),
        ({"ptr_x": [0, 5], "ptr_y": [0, 3]}, "ptr_x must rise from 0 to 4, got 5"),
        ({"ptr_x": [0, 4], "ptr_y": [0, 2]}, "ptr_y must rise from 0 to 3, got 2"),
        ({"ptr_x": [1, 4], "ptr_y": [0, 3]}, "ptr_x must rise from 0 to 4, got 1 at index 0"),
        (
            {"batch_x": [0, 1, 0, 1], "batch_y": [0] * 3},
            "batch_x must be sorted .*, got 0 at index 2 after 1",
        ),
        (
            {"batch_x": [0] * 4, "batch_y": [-1, 0, 0]},
            "batch_y must be sorted and not negative, got -1",
        ),
        ({"ptr_x": [0, 4], "batch_y": [0, 0, 1]}, "batch_y must be sorted, from 0 to 0, got 1"),
        ({"batch_x": [0] * 3, "batch_y": [0] * 3}, "batch_x must .* Nx = 4"),
    ],
    "radius_graph": [*_BAD_GRAPHS, ({"r": -1.0}, "r must be at least 0, got -1")],
    "knn": [
        ({"k": -1}, "k must be at least 0, got -1"),
        ({"y": ones(3, 3)}, r"y must .* D = 2 as in x, got \[3,3\]"),
        ({"ptr_y": [0, 3]}, "expected ptr_x or batch_x since y has scenes, got neither"),
        ({"ptr_x": [0, 5], "ptr_y": [0, 3]}, "ptr_x must rise from 0 to 4, got 5"),
    ],
    "knn_graph": _BAD_GRAPHS,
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
    "voxel_coords": _BAD_GRIDS,
    "voxelize": [
        *_BAD_GRIDS,
        ({"max_voxels": -1}, "max_voxels must be at least 0, got -1"),
        ({"voxel_size": [1e-8] * 3}, "point_range must .* fit 63 bits together, got 87"),
    ],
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
    "knn": [({"k": 1.5}, "k must be a 64-bit integer, got 1.5")],
    "farthest_point_sample": [({"points": ones(4, 2, dtype=np.int32)}, "points must be float32")],
    "voxelize": [({"voxel_size": 0.5}, "voxel_size must be 3 numbers, got 0.5")],
    "voxel_reduce": [({"coords": ones(4, 3)}, "coords must be int32 or int64, got float32")],
    "radius": [({"r": "1"}, "r must be a number, got '1'")],
    "radius_padded": [
        ({"max_num_neighbors": None}, "max_num_neighbors must be a 64-bit integer, got None")
    ],
}
TOO_LARGE = {
    "radius": {"x": _MILLION, "y": _MILLION, "r": 2.0},
    "knn_graph": {"x": _MILLION, "k": 10**6},
    "farthest_point_sample": {"count": 2**62},
    "voxelize": {"max_points": 2**50},
    "radius_padded": {"max_num_neighbors": 2**62},
}
