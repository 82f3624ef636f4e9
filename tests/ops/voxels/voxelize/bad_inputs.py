import math

from tests.support.arrays import ones

_GRID = {"points": ones(4, 3), "voxel_size": [1, 1, 1], "point_range": [0, 0, 0, 4, 4, 4]}
_BAD_GRIDS = [
    ({"points": ones(4, 2)}, r"points must have at least the 3 columns x, y and z, got \[4,2\]"),
    ({"voxel_size": [1, 1]}, r"voxel_size must be 3 numbers, got \[1, 1\]"),
    ({"voxel_size": [1, 0, 1]}, "voxel_size must be positive and finite, got 0 along y"),
    ({"voxel_size": [math.nan, 1, 1]}, "size_x must .*, got nan"),
    (
        {"point_range": [0, 0, 4, 4, 4, 0]},
        "point_range must span .*, got 4 to 0 in steps of 1 along z",
    ),
    ({"point_range": [0, 0, 0, math.inf, 4, 4]}, "point_range must span from 1 to 2147483647"),
    ({"ptr": [0, 3]}, "ptr must rise from 0 to 4, got 3"),
]
_BAD_BATCH = (
    {"batch": [0, 0, 0, 2**31]},
    "batch must be sorted, from 0 to 2147483647, got 2147483648",
)
_BAD_LIMITS = [
    ({"max_voxels": -1}, "max_voxels must be at least 0, got -1"),
    ({"voxel_size": [1e-8] * 3}, "point_range must .* fit 63 bits together, got 87"),
]

GOOD = {
    "voxel_coords": _GRID,
    "voxelize": _GRID | {"max_points": 2, "max_voxels": 2},
    "voxelize_padded": _GRID | {"max_points": 2, "max_voxels": 2},
}

VALUE_ERRORS = {
    "voxel_coords": [*_BAD_GRIDS, _BAD_BATCH],
    "voxelize": [*_BAD_GRIDS, _BAD_BATCH, *_BAD_LIMITS],
    "voxelize_padded": [
        *_BAD_GRIDS,
        *_BAD_LIMITS,
        ({"ptr": []}, "ptr must hold at least the offset 0"),
    ],
}

TYPE_ERRORS = {
    "voxelize": [({"voxel_size": 0.5}, "voxel_size must be 3 numbers, got 0.5")],
    "voxelize_padded": [({"max_voxels": None}, "max_voxels must be a 64-bit integer, got None")],
}

TOO_LARGE = {
    "voxelize": {"max_points": 2**50},
    # The rows of four scenes would wrap round to 0.
    "voxelize_padded": {"max_voxels": 2**62, "ptr": [0, 1, 2, 3, 4]},
}
