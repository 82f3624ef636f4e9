import numpy as np

from tests.support.arrays import ones


def ranks(*values):
    return np.array(values, np.int64)


GOOD = {
    "bev_pool": {
        "depth": ones(1, 1, 4, 2, 3),
        "features": ones(1, 1, 2, 3, 5),
        "ranks_depth": ranks(0, 23),
        "ranks_feat": ranks(5, 0),
        "ranks_bev": ranks(7, 0),
        "shape": (1, 1, 2, 4, 5),
    },
}
GOOD["bev_pool_backward"] = {"grad": ones(1, 5, 1, 2, 4), **GOOD["bev_pool"]}

VALUE_ERRORS = {
    "bev_pool": [
        ({"ranks_depth": ranks(0, 24)}, "ranks_depth must be .* below 24, got 24 at index 1"),
        ({"ranks_feat": ranks(-1, 0)}, "ranks_feat must be .* below 6, got -1 at index 0"),
        ({"ranks_bev": ranks(0, 2**40)}, "ranks_bev must be .* below 8, got 1099511627776"),
        ({"ranks_bev": ranks(0)}, "ranks_bev must .* E = 2 as in ranks_feat"),
        ({"sorted": True}, "ranks_bev must never fall since sorted is set"),
        ({"depth": ones(1, 1, 4, 3, 2)}, "depth must .* H = 2 as in features"),
        ({"shape": (1, 2, 4, 5)}, r"shape must be \(B,Z,Y,X,C\), got \(1, 2, 4, 5\)"),
        ({"shape": (1, 5, 1, 2, 4)}, "shape must have B = 1 and C = 5 as in features"),
        ({"shape": (1, 1, -2, 4, 5)}, "grid_y must be at least 0, got -2"),
        ({"shape": (1, 0, 2, 4, 5)}, "ranks_bev must be empty since the grid is"),
    ],
    "bev_pool_backward": [
        ({"grad": ones(1, 5, 1, 2, 3)}, "grad must .* with grid_x = 4, got"),
        ({"ranks_bev": ranks(0, 8)}, "ranks_bev must be .* below 8, got 8"),
    ],
}

TYPE_ERRORS = {
    "bev_pool": [
        ({"ranks_depth": None}, "ranks_depth must be an array since depth is"),
        ({"ranks_bev": ones(2)}, "ranks_bev must be int32 or int64, got float32"),
    ],
}

TOO_LARGE = {
    "bev_pool": {"shape": (1, 2**20, 2**20, 2**10, 5)},
}
