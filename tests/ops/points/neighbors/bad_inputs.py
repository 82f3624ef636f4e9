import math

import numpy as np

from tests.support.arrays import ones

_BAD_GRAPHS = [
    ({"x": ones(4)}, r"x must have shape \[N,D\], got \[4\]"),
    ({"ptr": [0, 4], "batch": [0] * 4}, "expected ptr or batch, got both"),
    ({"batch": [0, 1, 0, 1]}, "batch must be sorted .*, got 0 at index 2 after 1"),
]
_BAD_KNNS = [
    ({"k": -1}, "k must be at least 0, got -1"),
    ({"y": ones(3, 3)}, r"y must .* D = 2 as in x, got \[3,3\]"),
    ({"ptr_y": [0, 3]}, "expected ptr_x or batch_x since y has scenes, got neither"),
    ({"ptr_x": [0, 5], "ptr_y": [0, 3]}, "ptr_x must rise from 0 to 4, got 5"),
]
_MILLION = np.random.default_rng(0).random((10**6, 2), np.float32)

GOOD = {
    "radius": {"x": ones(4, 2), "y": ones(3, 2), "r": 1.0},
    "radius_padded": {"x": ones(4, 2), "y": ones(3, 2), "r": 1.0, "max_num_neighbors": 2},
    "radius_graph": {"x": ones(4, 2), "r": 1.0},
    "knn": {"x": ones(4, 2), "y": ones(3, 2), "k": 2},
    "knn_padded": {"x": ones(4, 2), "y": ones(3, 2), "k": 2},
    "knn_graph": {"x": ones(4, 2), "k": 2},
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
    "knn": _BAD_KNNS,
    "knn_padded": _BAD_KNNS,
    "knn_graph": _BAD_GRAPHS,
}

TYPE_ERRORS = {
    "knn": [({"k": 1.5}, "k must be a 64-bit integer, got 1.5")],
    "radius": [({"r": "1"}, "r must be a number, got '1'")],
    "radius_padded": [
        ({"max_num_neighbors": None}, "max_num_neighbors must be a 64-bit integer, got None")
    ],
}

TOO_LARGE = {
    "radius": {"x": _MILLION, "y": _MILLION, "r": 2.0},
    "knn_graph": {"x": _MILLION, "k": 10**6},
    "knn_padded": {"k": 2**62},
    "radius_padded": {"max_num_neighbors": 2**62},
}
