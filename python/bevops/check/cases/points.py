from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _two_clouds(draw: Draw, n: int, dimensions: int = 2) -> Arrays:
    return [draw.sixteenths(0, 40, count, dimensions) for count in (n + 30, n)]


def _two_clouds_in_scenes(draw: Draw, n: int, dimensions: int) -> Arrays:
    return [*_two_clouds(draw, n, dimensions), draw.scenes(n + 30), draw.scenes(n)]


def _one_cloud(draw: Draw, n: int) -> Arrays:
    return [draw.sixteenths(0, 40, n, 2)]


def _clouds(draw: Draw, n: int, batch: int = 2, dimensions: int = 3) -> Arrays:
    return [draw.sixteenths(0, 40, batch, n, dimensions)]


def _sweep(draw: Draw, n: int) -> Arrays:
    """No point is on a cell's face, where it would have no derivative."""
    return [draw.sixteenths(-8, 40, n, 4) + 1 / 32]


def _crowded_voxels(draw: Draw, n: int, channels: int = 6) -> Arrays:
    coords = draw.integers(0, 2, 2 * n, 3).astype(np.int32)
    coords[2::5, 1] = -1
    return [draw.normal(2 * n, channels), coords]


def _scattered_voxels(draw: Draw, n: int) -> Arrays:
    """Coordinates that no one 64-bit key holds."""
    return [draw.normal(2 * n, 3), draw.integers(0, 6, 2 * n, 4) * (2**27 + 1)]


def _search(name: str, make: Callable[[Draw, int], Arrays], **options: Any) -> OperatorCase:
    # CUDA builds a grid above 512 points, and a tree gains a level above 1024.
    features = (0,) if name.endswith("_graph") else (0, 1)
    fixed_size = name.endswith("_padded")
    return OperatorCase(
        name, make, options, features=features, fixed_size=fixed_size, large_size=1100
    )


def _search_in_scenes(name: str, dimensions: int, **options: Any) -> OperatorCase:
    case = _search(name, partial(_two_clouds_in_scenes, dimensions=dimensions), **options)
    return replace(case, keywords=("batch_x", "batch_y"), only_other_kernels=True)


_GRID = {"voxel_size": (0.5, 1.0, 2.0), "point_range": (0.0, -1.0, -1.0, 2.0, 2.0, 3.0)}
_FARTHEST = OperatorCase("farthest_point_sample", _clouds, {"count": 7}, features=(0,))
_VOXELIZE = OperatorCase(
    "voxelize",
    _sweep,
    _GRID | {"max_points": 2, "max_voxels": 9},
    features=(0,),
    differentiable=(0,),
    twice_differentiable=True,
    fixed_size=False,
)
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
    "radius": _search("radius", _two_clouds, r=0.5),
    "radius nearest, scenes": _search_in_scenes(
        "radius", 5, r=1.25, max_num_neighbors=5, keep="nearest"
    ),
    "radius_padded": _search("radius_padded", _two_clouds, r=0.5, max_num_neighbors=3),
    "radius_padded nearest, scenes": _search_in_scenes(
        "radius_padded", 3, r=0.75, max_num_neighbors=6, keep="nearest"
    ),
    "radius_graph": _search("radius_graph", _one_cloud, r=0.75, max_num_neighbors=4),
    "knn": _search("knn", _two_clouds, k=3),
    "knn many neighbours, scenes": _search_in_scenes("knn", 3, k=40),
    "knn many dimensions, scenes": _search_in_scenes("knn", 19, k=5),
    "knn_graph": _search("knn_graph", _one_cloud, k=3),
    "farthest_point_sample": _FARTHEST,
    "farthest_point_sample 5-D, batch 1": replace(
        _FARTHEST,
        make=partial(_clouds, batch=1, dimensions=5),
        options={"count": 50},
        large_size=40_000,
        only_other_kernels=True,
    ),
    "voxel_coords": OperatorCase("voxel_coords", _sweep, _GRID, features=(0,)),
    "voxelize": _VOXELIZE,
    "voxelize scenes": replace(
        _VOXELIZE,
        make=lambda draw, n: [*_sweep(draw, n), draw.scenes(n)],
        options=_GRID | {"max_points": 35, "max_voxels": 12},
        keywords=("batch",),
        only_other_kernels=True,
    ),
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
