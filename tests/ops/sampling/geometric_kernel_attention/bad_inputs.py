from tests.support.arrays import ones

GOOD = {
    "geometric_kernel_attention": {
        "value": ones(1, 6, 2, 3),
        "spatial_shapes": [[2, 3]],
        "level_start_index": [0],
        "sampling_locations": ones(1, 4, 2, 1, 5, 2),
        "attention_weights": ones(1, 4, 2, 1, 5),
    },
}
GOOD["geometric_kernel_attention_backward"] = {
    "grad": ones(1, 4, 6),
    **GOOD["geometric_kernel_attention"],
}

VALUE_ERRORS = {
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
}

TYPE_ERRORS = {
    "geometric_kernel_attention": [
        ({"spatial_shapes": [[2.0, 3.0]]}, "spatial_shapes must be int32 or int64, got float")
    ],
}
