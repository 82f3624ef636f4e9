from dataclasses import replace
from functools import partial

import numpy as np

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _crowded_voxels(draw: Draw, n: int, channels: int = 6) -> Arrays:
    coords = draw.integers(0, 2, 2 * n, 3).astype(np.int32)
    coords[2::5, 1] = -1
    return [draw.normal(2 * n, channels), coords]


def _scattered_voxels(draw: Draw, n: int) -> Arrays:
    """Coordinates that no one 64-bit key holds."""
    return [draw.normal(2 * n, 3), draw.integers(0, 6, 2 * n, 4) * (2**27 + 1)]


_REDUCE = OperatorCase(
    "voxel_reduce",
    _crowded_voxels,
    {"return_inverse": True},
    features=(0,),
    differentiable=(0,),
    twice_differentiable=True,
    fixed_size=False,
    large_size=11_000,  # CUDA sums a voxel of over 2048 points in two levels
)

CASES = {
    "voxel_reduce": _REDUCE,
    "voxel_reduce sum, packed": replace(
        _REDUCE,
        make=partial(_crowded_voxels, channels=16),
        options={"reduce": "sum"},
        only_other_kernels=True,
    ),
    "voxel_reduce mean, scattered": replace(
        _REDUCE,
        make=_scattered_voxels,
        options={"reduce": "mean"},
        large_size=2000,
        only_other_kernels=True,
    ),
}
