import numpy as np

from tests.support.arrays import halves, ones

GOOD = {
    "la_preprocess": {
        "query": ones(1, 2, 3, 4),
        "key": ones(1, 2, 3, 4),
        "value": ones(1, 2, 3, 4),
        "align_len": 2,
    },
}

VALUE_ERRORS = {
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
    "la_preprocess": {"align_len": 2**63 - 1},
}
