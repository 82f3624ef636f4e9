import numpy as np

from tests.support.arrays import ones

GOOD = {
    "grid_sample": {"input": ones(1, 2, 3, 4), "grid": ones(1, 5, 6, 2)},
    "grid_sample_backward": {
        "grad": ones(1, 2, 5, 6),
        "input": ones(1, 2, 3, 4),
        "grid": ones(1, 5, 6, 2),
    },
}

VALUE_ERRORS = {
    "grid_sample": [
        (
            {"input": ones(2, 3, 4)},
            r"input must have shape \[N,C,H,W\] or \[N,C,D,H,W\], got \[2,3,4\]",
        ),
        ({"input": ones(*[1] * 9)}, "input must have at most 8 axes, got 9"),
        ({"grid": ones(1, 5, 6, 3)}, r"grid must have shape \[N,Ho,Wo,2\], got \[1,5,6,3\]"),
        ({"grid": ones(2, 5, 6, 2)}, r"grid must .* with N = 1 as in input, got \[2,5,6,2\]"),
        ({"input": ones(1, 2, 3, 4, 5)}, r"grid must have shape \[N,Do,Ho,Wo,3\], got \[1,5,6,2\]"),
        (
            {"input": ones(1, 2, 3, 4, 5), "grid": ones(1, 1, 5, 6, 3), "mode": "bicubic"},
            "mode must be bilinear or nearest .*, got .?bicubic",
        ),
        ({"mode": "linear"}, "mode must be one of bilinear, nearest, bicubic, got 'linear'"),
        ({"padding_mode": "wrap"}, "padding_mode must be one of .*, got 'wrap'"),
    ],
    "grid_sample_backward": [({"grad": ones(1, 2, 6, 5)}, "(grad|grid) must have shape")],
}

TYPE_ERRORS = {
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
}
