import numpy as np

from tests.ops.sampling.geometric_kernel_attention import bad_inputs as attention
from tests.support.arrays import ones

GOOD = {
    "deformable_aggregation": {
        "features": ones(1, 7, 6),
        "spatial_shapes": [[[2, 3]], [[1, 1]]],
        "level_start_index": [[0], [6]],
        "sampling_locations": ones(1, 4, 5, 2, 2),
        "weights": ones(1, 4, 5, 2, 1, 3),
    },
}
GOOD["ms_deform_attn"] = attention.GOOD["geometric_kernel_attention"]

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
}

TYPE_ERRORS = {
    "ms_deform_attn": [
        (
            {"sampling_locations": ones(1, 4, 2, 1, 5, 2, dtype=np.int64)},
            "sampling_locations must be float32 or .*, got int64",
        )
    ],
}
