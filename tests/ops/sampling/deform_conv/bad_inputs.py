import numpy as np

from tests.support.arrays import ones

_LAYER = {"input": ones(1, 4, 5, 6), "offset": ones(1, 12, 4, 4), "weight": ones(6, 2, 2, 3)}
GOOD = {"deform_conv2d": _LAYER, "deform_conv2d_backward": {"grad": ones(1, 6, 4, 4), **_LAYER}}

VALUE_ERRORS = {
    "deform_conv2d": [
        ({"input": ones(4, 5, 6)}, r"input must have shape \[N,C,H,W\], got \[4,5,6\]"),
        ({"offset": ones(2, 12, 4, 4)}, r"offset must .* N = 1 as in input, got \[2,12,4,4\]"),
        ({"offset": ones(1, 12, 5, 6)}, r"offset must .* = 4, got \[1,12,5,6\]"),
        ({"stride": 2}, r"offset must .* = 2, got \[1,12,4,4\]"),
        ({"offset": ones(1, 10, 4, 4)}, "offset must have 12 channels for each .*, got 10"),
        ({"offset": ones(1, 36, 4, 4)}, "offset must .* groups that divides 4, got 36"),
        ({"offset": ones(1, 0, 4, 4)}, "offset must have 12 channels for each .*, got 0"),
        ({"weight": ones(6, 3, 2, 3)}, "weight's second size must divide the 4 channels .*, got 3"),
        ({"weight": ones(5, 2, 2, 3)}, "weight's first size must .* of its 2 groups, got 5"),
        (
            {"weight": ones(6, 2, 0, 3), "offset": ones(1, 12, 6, 4)},
            "weight must have a kernel of at least 1 x 1",
        ),
        ({"bias": ones(5)}, r"bias must .* Cout = 6 as in weight, got \[5\]"),
        ({"mask": ones(1, 12, 4, 4)}, r"mask must .* = 6, got \[1,12,4,4\]"),
        ({"stride": 0}, "stride.* must be .*1.*, got 0"),
        ({"padding": (0, -1)}, "padding.* must be .*0.*, got -1"),
        ({"dilation": 2**40}, "dilation.* must be .*, got 1"),
        ({"stride": (1, 1, 1)}, "stride must .*2.*, got"),
    ],
    "deform_conv2d_backward": [({"grad": ones(1, 6, 4, 5)}, "grad must have shape")],
}

TYPE_ERRORS = {
    "deform_conv2d": [
        ({"offset": ones(1, 12, 4, 4, dtype=np.int64)}, "offset must be float32 or .*, got int64"),
        ({"weight": None}, "weight must be .*, got [Nn]one"),
        ({"padding": "same"}, "padding.* must be .*, got .*'same'"),
    ],
}
