import numpy as np

from tests.support.arrays import ones

_ROWS = {"values": ones(3, 2), "index": np.array([0, 2, 1])}
_SEGMENTS = {"values": ones(3, 2), "ptr": np.array([0, 1, 3])}
GOOD = {
    "scatter": _ROWS,
    "scatter_backward": {"grad": ones(3, 2), **_ROWS},
    "segment": _SEGMENTS,
    "segment_backward": {"grad": ones(2, 2), **_SEGMENTS},
    "scatter_softmax": _ROWS,
    "scatter_softmax_backward": {"grad": ones(3, 2), "output": ones(3, 2), "index": _ROWS["index"]},
}

_BAD_INDICES = [
    ({"index": np.array([0, 1])}, r"index must .* N = 3 as in values, got \[2\]"),
    ({"index": np.zeros((3, 2), int)}, r"index must have shape \[N\], got \[3,2\]"),
    ({"index": np.array([0, -1, 1])}, "index must .*, got -1"),
    ({"index": np.array([0, -1, 1]), "size": 3}, "index must .*, got -1"),
    ({"size": 2}, "index must .*, got 2"),
    ({"size": 0}, "index must .*, got 0"),
    ({"size": -1}, "size must be at least 0, got -1"),
    ({"values": ones()}, r"values must have shape \[N\] or .*, got \[\]"),
]
VALUE_ERRORS = {
    "scatter": [
        *_BAD_INDICES,
        ({"values": ones(3, 0), "size": 2}, "index must .*, got 2"),
        ({"reduce": "mul"}, "reduce must be one of max, sum, mean, min, got 'mul'"),
        ({"return_indices": True}, "return_indices needs a reduce of min or max, got sum"),
    ],
    "scatter_backward": [
        ({"grad": ones(2, 2)}, "index must .*, got 2"),
        ({"grad": ones(2, 2), "reduce": "max"}, "index must .*, got 2"),
        ({"grad": ones(3, 4)}, "(grad|values) must have shape"),
    ],
    "segment": [
        ({"ptr": [0, 2, 1]}, "ptr must rise and stay from 0 to 3, got 1 at index 2"),
        ({"ptr": [0, 4]}, "ptr must rise and stay from 0 to 3, got 4 at index 1"),
        ({"ptr": [-1, 3]}, "ptr must rise and stay from 0 to 3, got -1 at index 0"),
        ({"ptr": np.zeros(0, int)}, "ptr must .*, got"),
        ({"reduce": "mean", "return_indices": True}, "return_indices needs .*, got mean"),
    ],
    "segment_backward": [
        ({"grad": ones(3, 2)}, "(grad|ptr) must have shape"),
        ({"ptr": [0, 1, 4]}, "ptr must rise and stay from 0 to 3, got 4 at index 2"),
    ],
    "scatter_softmax": _BAD_INDICES,
    "scatter_softmax_backward": [
        ({"output": ones(3, 1)}, "output must have shape"),
        ({"size": 2}, "index must .*, got 2"),
    ],
}

TYPE_ERRORS = {
    "scatter": [
        ({"index": ones(3)}, "index must be int32 or int64, got float32"),
        ({"values": ones(3, dtype=bool)}, "values must be .*, got .*bool"),
        ({"size": 2.5}, "size must be .*, got 2.5"),
    ],
    "segment": [({"ptr": ones(2)}, "ptr must be int32 or int64, got float32")],
    "scatter_softmax": [
        ({"values": ones(3, dtype=np.int64)}, "values must be float32 or .*, got int64")
    ],
}

TOO_LARGE = {"scatter": {"index": np.array([0, 2**50, 1])}}
