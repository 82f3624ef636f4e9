import numpy as np
from arrays import halves, ones


def ranks(*values):
    return np.array(values, np.int64)


GOOD = {
    "deformable_aggregation": {
        "features": ones(1, 7, 6),
        "spatial_shapes": [[[2, 3]], [[1, 1]]],
        "level_start_index": [[0], [6]],
        "sampling_locations": ones(1, 4, 5, 2, 2),
        "weights": ones(1, 4, 5, 2, 1, 3),
    },
    "bev_pool": {
        "depth": ones(1, 1, 4, 2, 3),
        "features": ones(1, 1, 2, 3, 5),
        "ranks_depth": ranks(0, 23),
        "ranks_feat": ranks(5, 0),
        "ranks_bev": ranks(7, 0),
        "shape": (1, 1, 2, 4, 5),
    },
    "grid_sample": {"input": ones(1, 2, 3, 4), "grid": ones(1, 5, 6, 2)},
    "grid_sample_backward": {
        "grad": ones(1, 2, 5, 6),
        "input": ones(1, 2, 3, 4),
        "grid": ones(1, 5, 6, 2),
    },
    "geometric_kernel_attention": {
        "value": ones(1, 6, 2, 3),
        "spatial_shapes": [[2, 3]],
        "level_start_index": [0],
        "sampling_locations": ones(1, 4, 2, 1, 5, 2),
        "attention_weights": ones(1, 4, 2, 1, 5),
    },
    "la_preprocess": {
        "query": ones(1, 2, 3, 4),
        "key": ones(1, 2, 3, 4),
        "value": ones(1, 2, 3, 4),
        "align_len": 2,
    },
}
GOOD["geometric_kernel_attention_backward"] = {
    "grad": ones(1, 4, 6),
    **GOOD["geometric_kernel_attention"],
}
GOOD["ms_deform_attn"] = GOOD["geometric_kernel_attention"]
GOOD["bev_pool_backward"] = {"grad": ones(1, 5, 1, 2, 4), **GOOD["bev_pool"]}
VALUE_ERRORS = {
    "ms_deform_attn": [
        ({"spatial_shapes": [[2, 4]]}, "spatial_shapes .* 6 keys of value, got level 0 of 2 x 4"),
        ({"sampling_locations": ones(1, 4, 3, 1, 5, 2)}, "sampling_locations .* H = 2"),
    ],
    "deformable_aggregation": [
        ({"level_start_index": [[0], [7]]}, "spatial_shapes .* 7 keys of features, got level 1"),
        ({"spatial_shapes": [[2, 3]]}, r"spatial_shapes must have shape \[cams,L,2\]"),
        ({"weights": ones(1, 4, 5, 2, 1, 4)}, "weights .* divides the 6 channels .*, got 4"),
        ({"weights": ones(1, 4, 5, 2, 1, 0)}, "weights .* divides the 6 channels .*, got 0"),
    ],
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
    "grid_sample": [
        ({"input": ones(2, 3, 4)}, r"input must have shape \[N,C,H,W\], got \[2,3,4\]"),
        ({"input": ones(*[1] * 9)}, "input must have at most 8 axes, got 9"),
        ({"grid": ones(1, 5, 6, 3)}, r"grid must have shape \[N,Ho,Wo,2\], got \[1,5,6,3\]"),
        ({"grid": ones(2, 5, 6, 2)}, r"grid must .* with N = 1 as in input, got \[2,5,6,2\]"),
        ({"mode": "linear"}, "mode must be one of bilinear, nearest, bicubic, got 'linear'"),
        ({"padding_mode": "wrap"}, "padding_mode must be one of .*, got 'wrap'"),
    ],
    "grid_sample_backward": [({"grad": ones(1, 2, 6, 5)}, "(grad|grid) must have shape")],
    "geometric_kernel_attention": [
        (
            {"spatial_shapes": [[2, 4]]},
            "spatial_shapes .* within the 6 keys of value, got level 0 of 2 x 4",
        ),
        ({"spatial_shapes": [[0, 3]]}, "spatial_shapes .* at least 1 x 1 .* of 0 x 3"),
        ({"spatial_shapes": [[-2, -3]]}, "spatial_shapes .* of -2 x -3"),
        ({"spatial_shapes": [[2**32, 2**32]]}, "spatial_shapes .* of 4294967296 x"),
        ({"spatial_shapes": [[2, 3], [1]]}, "spatial_shapes must be an array or an even list"),
        ({"level_start_index": [1]}, "spatial_shapes and level_start_index .* from key 1"),
        ({"level_start_index": [-1]}, "spatial_shapes and level_start_index .* from key -1"),
        ({"level_start_index": [0, 0]}, r"level_start_index must have shape \[L\] with L = 1"),
        ({"attention_weights": ones(1, 4, 2, 1, 6)}, "attention_weights must .* P = 5"),
    ],
    "geometric_kernel_attention_backward": [
        ({"grad": ones(1, 4, 5)}, r"grad must .* with H\*D = 6, got \[1,4,5\]")
    ],
    "la_preprocess": [
        ({"align_len": 0}, "align_len must be at least 1, got 0"),
        ({"dtype": np.float32}, "dtype must be one of float16, bfloat16, got 'float32'"),
        ({"key": ones(2, 2, 3, 4)}, "key must .* B = 1 as in query"),
        ({"out": halves(1, 3, 4, 4)}, r"out\[0\] must have shape \[1,3,2,4\], got \[1,3,4,4\]"),
        ({"out": [a[..., ::2] for a in halves(1, 3, 2, 8)]}, r"out\[0\] must be contiguous"),
        ({"out": halves(1, 3, 2, 4)[:1] * 3}, r"out\[1\] must have memory of its own"),
    ],
}
TYPE_ERRORS = {
    "ms_deform_attn": [
        (
            {"sampling_locations": ones(1, 4, 2, 1, 5, 2, dtype=np.int64)},
            "sampling_locations must be float32 or .*, got int64",
        )
    ],
    "bev_pool": [
        ({"ranks_depth": None}, "ranks_depth must be an array since depth is"),
        ({"ranks_bev": ones(2)}, "ranks_bev must be int32 or int64, got float32"),
    ],
    "grid_sample": [
        ({"input": ones(1, 2, 3, 4, dtype=np.int32)}, "input must be float32 or .*, got int32"),
        ({"input": ones(1, 2, 3, 4, dtype=np.uint8)}, "input must be float32 or .*, got .*uint8"),
        (
            {"grid": ones(1, 5, 6, 2, dtype=np.complex64)},
            "grid must be float32 or .*, got .*complex64",
        ),
        ({"input": [[[[1.0]]]]}, "input must be a NumPy array, .* got list"),
        ({"grid": None}, "grid must be .*, got [Nn]one"),
        ({"mode": 0}, "mode must be one of .*, got 0"),
        ({"align_corners": "no"}, "align_corners must be True or False, got 'no'"),
    ],
    "geometric_kernel_attention": [
        ({"spatial_shapes": [[2.0, 3.0]]}, "spatial_shapes must be int32 or int64, got float")
    ],
    "la_preprocess": [
        (
            {"value": ones(1, 2, 3, 4, dtype=np.float64)},
            "value must be float16 or bfloat16 or float32, got float64",
        ),
        ({"align_len": 2.5}, "align_len must be a 64-bit integer, got 2.5"),
        ({"out": [ones(1, 3, 2, 4) for _ in range(3)]}, r"out\[0\] must be float16, got float32"),
        ({"out": ones(1, 3, 2, 4)}, "out must be a tuple of 3"),
    ],
}
TOO_LARGE = {
    "bev_pool": {"shape": (1, 2**20, 2**20, 2**10, 5)},
    "la_preprocess": {"align_len": 2**63 - 1},
}
