from dataclasses import replace

import numpy as np

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _sweep(draw: Draw, n: int) -> Arrays:
    """No point is on a cell's face, where it would have no derivative."""
    return [draw.sixteenths(-8, 40, n, 4) + 1 / 32]


_GRID = {"voxel_size": (0.5, 1.0, 2.0), "point_range": (0.0, -1.0, -1.0, 2.0, 2.0, 3.0)}
_VOXELIZE = OperatorCase(
    "voxelize",
    _sweep,
    _GRID | {"max_points": 2, "max_voxels": 9},
    features=(0,),
    differentiable=(0,),
    twice_differentiable=True,
    fixed_size=False,
)
_PADDED = replace(_VOXELIZE, name="voxelize_padded", fixed_size=True)

CASES = {
    "voxel_coords": OperatorCase("voxel_coords", _sweep, _GRID, features=(0,)),
    "voxelize": _VOXELIZE,
    "voxelize scenes": replace(
        _VOXELIZE,
        make=lambda draw, n: [*_sweep(draw, n), draw.scenes(n)],
        options=_GRID | {"max_points": 35, "max_voxels": 12},
        keywords=("batch",),
        only_other_kernels=True,
    ),
    "voxelize_padded": _PADDED,
    "voxelize_padded scenes": replace(
        _PADDED,
        make=lambda draw, n: [*_sweep(draw, n), np.searchsorted(draw.scenes(n), range(4))],
        options=_GRID | {"max_points": 35, "max_voxels": 12},
        keywords=("ptr",),
        only_other_kernels=True,
    ),
}
