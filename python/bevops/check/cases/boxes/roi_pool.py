from dataclasses import replace

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw


def _scene(
    draw: Draw, n: int, batch: tuple[int, ...] = (2,), channels: int = 3, count: int = 4
) -> Arrays:
    """The boxes overlap each other, and the first is empty."""
    boxes = 1 + 3 * draw.uniform(*batch, count, 7)
    boxes[..., :3] = 1 + draw.uniform(*batch, count, 3)
    boxes[..., 0, 0] = 50
    return [3 * draw.uniform(*batch, n, 4), draw.normal(*batch, n, channels), boxes]


_POINTS = OperatorCase(
    "roi_point_pool",
    _scene,
    {"count": 6},
    features=(1,),
    differentiable=(0, 1),
    twice_differentiable=True,
)
_VOXELS = OperatorCase(
    "roi_voxel_pool", _scene, {"shape": (2, 3, 2)}, features=(1,), differentiable=(1,)
)

CASES = {
    "roi_point_pool": _POINTS,
    "roi_point_pool wide, one scene": replace(
        other_kernels(_POINTS, {"count": 300, "origin": "bottom"}, batch=(), channels=37, count=6),
        large_size=1000,
    ),
    "roi_voxel_pool": _VOXELS,
    "roi_voxel_pool mean, capped": other_kernels(
        _VOXELS, {"shape": (3, 1, 4), "reduce": "mean", "max_points": 2}, batch=(), count=20
    ),
    "roi_voxel_pool sum, wide, crowded": replace(
        other_kernels(_VOXELS, {"shape": 1, "reduce": "sum"}, batch=(1,), channels=40),
        large_size=3000,
    ),
}
