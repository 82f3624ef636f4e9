import numpy as np

from tests.support.arrays import ones

_TABLE = np.array([[0, -1, 1], [1, 0, -1]])
_LAYER = {"features": ones(2, 4), "weight": ones(5, 3, 4), "neighbors": _TABLE}
_SITES = {"coords": np.array([[0, 1, 2]]), "shape": (4, 4), "kernel_size": 3}

GOOD = {
    "sparse_neighbors": _SITES,
    "sparse_neighbors_padded": _SITES | {"kind": "regular", "max_rows": 5},
    "sparse_conv": _LAYER,
    "sparse_conv_backward": {"grad": ones(2, 5), **_LAYER},
    "sparse_pool": {"features": ones(2, 4), "neighbors": _TABLE},
}

_OUTSIDE = r"coords must have a scene from 0 to \d+ and lie within shape \[4,4\], but row 1"
VALUE_ERRORS = {
    "sparse_neighbors": [
        ({"coords": np.array([[0, 1, 2], [0, 4, 0]])}, _OUTSIDE),
        ({"coords": np.array([[0, 1, 2], [-1, 0, 0]]), "kind": "regular"}, _OUTSIDE),
        ({"coords": np.array([[0, 1, 2], [2**62, 0, 0]])}, _OUTSIDE),
        ({"coords": np.zeros((1, 6), int)}, "coords must have a scene and from 1 to 4 coordinates"),
        ({"shape": (4, 4, 4)}, r"shape must have 2 numbers like coords, got \[4,4,4\]"),
        ({"stride": (1, 2, 3)}, "stride must have 2 numbers like coords"),
        ({"dilation": 0}, "dilation must be at least 1, got 0"),
        ({"kind": "dense"}, "kind must be one of submanifold, regular, transposed"),
        ({"kind": "regular", "kernel_size": 5}, "kernel_size and padding must leave sizes from 1"),
        ({"kernel_size": 2000}, "kernel_size must have at most 1048576 taps"),
        ({"coords": np.zeros((1, 4), int), "shape": [2**21] * 3}, "shape must .* fit 62 bits"),
    ],
    "sparse_neighbors_padded": [
        ({"coords": np.array([[-1, -1, -1], [0, 4, 0]])}, _OUTSIDE),
        ({"coords": np.array([[0, 1, 2], [-2, 0, 0]])}, _OUTSIDE),
        ({"coords": np.array([[0, 1, 2], [0, -1, -1]]), "kind": "submanifold"}, _OUTSIDE),
        (
            {"coords": np.array([[0, 1, 2], [0, 0, 0], [0, 1, 2]])},
            "coords must be distinct .* rows 0 and 2",
        ),
        ({"max_rows": None}, "max_rows must be at least 1"),
        ({"max_rows": 0, "kind": "transposed"}, "max_rows must be at least 1"),
        ({"max_rows": -1}, "max_rows must be at least 0, got -1"),
        ({"stride": (1, 2, 3)}, "stride must have 2 numbers like coords"),
        ({"kernel_size": 5}, "kernel_size and padding must leave sizes from 1"),
    ],
    "sparse_conv": [
        ({"neighbors": _TABLE + 1}, "neighbors must be from -1 to 1, got 2 in row 0"),
        ({"neighbors": _TABLE - 1}, "neighbors must be from -1 to 1, got -2 in row 0"),
        ({"neighbors": _TABLE[:, :2]}, "neighbors must have a column for each of the 3 taps"),
        ({"weight": ones(5, 3, 3)}, "weight must .* C = 4 as in features"),
        ({"bias": ones(4)}, "bias must .* Cout = 5 as in weight"),
        ({"inverse_rows": 1}, "neighbors must be from -1 to 0, got 1"),
        ({"inverse_rows": 2, "features": ones(3, 4)}, "neighbors must .* M = 3 as in features"),
    ],
    "sparse_conv_backward": [({"grad": ones(3, 5)}, "neighbors must .* M = 3 as in grad")],
    "sparse_pool": [({"features": ones(1, 4)}, "neighbors must be from -1 to 0, got 1")],
}

TYPE_ERRORS = {
    "sparse_neighbors": [
        ({"coords": ones(1, 3)}, "coords must be int32 or int64, got float32"),
        ({"stride": 1.5}, "stride must be an integer or a list of them"),
    ],
    "sparse_neighbors_padded": [({"max_rows": 2.5}, "max_rows must be a 64-bit integer, got 2.5")],
    "sparse_conv": [({"neighbors": ones(2, 3)}, "neighbors must be int32 or int64")],
}
