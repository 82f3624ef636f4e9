"""Points into the cells of a grid."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from bevops._arrays import Array, Metadata
from bevops._call import call

__all__ = ["voxel_coords", "voxelize"]

Numbers: TypeAlias = "Sequence[float] | Metadata"
_PLAIN = float, int


def _number(value: Any) -> Any:
    """An array's element stays one, so that a compiled program reads it afresh."""
    return value if getattr(value, "ndim", None) == 0 else float(value)


def _numbers(operator: str, name: str, values: Any, count: int) -> list[Any]:
    try:
        numbers = [value if isinstance(value, _PLAIN) else _number(value) for value in values]
    except (TypeError, ValueError):
        raise TypeError(f"{operator}: {name} must be {count} numbers, got {values!r}") from None
    if len(numbers) != count:
        raise ValueError(f"{operator}: {name} must be {count} numbers, got {values!r}")
    return numbers


def _call_on_grid(
    operator: str,
    points: Any,
    ptr: Any,
    batch: Any,
    size: Any,
    bounds: Any,
    *limits: int,
    out: Any = None,
) -> Any:
    grid = _numbers(operator, "voxel_size", size, 3) + _numbers(operator, "point_range", bounds, 6)
    in_scenes = ptr is not None or batch is not None
    return call(operator, points, ptr, batch, *grid, *limits, in_scenes, out=out)


def voxelize(
    points: Array,
    voxel_size: Numbers,
    point_range: Numbers,
    max_points: int,
    max_voxels: int,
    *,
    ptr: "Metadata | None" = None,
    batch: "Metadata | None" = None,
) -> tuple[Array, Array, Array]:
    """Gathers points into the cells of a grid, dropping those outside it.

    Voxels, the occupied cells, come in the order of their first points. `voxels` is twice
    differentiable in `points`.

    Args:
        points: `[N,F]`, whose first three columns are x, y and z.
        voxel_size: A cell's size as (x, y, z).
        point_range: The grid's low corner and then its high one: (x, y, z, x, y, z).
        max_points: The most points in a voxel. It keeps its earliest.
        max_voxels: The most voxels in a scene. Once there are this many, they still fill.
        ptr: Offsets `[B+1]` that divide the points into scenes, each with its own grid. Scene i is
            rows `ptr[i]:ptr[i+1]`.
        batch: Each point's scene as sorted ids `[N]`, in place of offsets.

    Returns:
        `(voxels, coords, counts)`. `voxels [V,max_points,F]` holds the points, padded with 0.
        `coords` is int32 `[V,3]` as (z, y, x), or with scenes `[V,4]` as (scene, z, y, x). `counts`
        is int64 `[V]`: how many points each voxel keeps.

    Example:
        >>> points = np.float32([[2.5, 0, 0], [0, 1, 0], [9, 0, 0], [2, 0.5, 0]])
        >>> grid = (1, 1, 1), (0, 0, 0, 4, 4, 1)
        >>> voxels, coords, counts = bevops.voxelize(points, *grid, max_points=3, max_voxels=10)
        >>> voxels.shape, coords.tolist(), counts.tolist()
        ((2, 3, 3), [[0, 0, 2], [0, 1, 0]], [2, 1])
    """
    result: tuple[Array, Array, Array] = _call_on_grid(
        "voxelize", points, ptr, batch, voxel_size, point_range, max_points, max_voxels
    )
    return result


def voxel_coords(
    points: Array,
    voxel_size: Numbers,
    point_range: Numbers,
    *,
    ptr: "Metadata | None" = None,
    batch: "Metadata | None" = None,
    out: Array | None = None,
) -> Array:
    """Finds each point's cell in the grid that `voxelize` uses.

    Args:
        points: `[N,F]`, whose first three columns are x, y and z.
        voxel_size: A cell's size as (x, y, z).
        point_range: The grid's low corner and then its high one: (x, y, z, x, y, z).
        ptr: Offsets `[B+1]` that divide the points into scenes, each with its own grid. Scene i is
            rows `ptr[i]:ptr[i+1]`.
        batch: Each point's scene as sorted ids `[N]`, in place of offsets.
        out: An array to fill in place of a new one.

    Returns:
        int32 `[N,3]` as (z, y, x), or with scenes `[N,4]` as (scene, z, y, x). The row of a point
        outside the grid is all -1.

    Example:
        >>> points = np.float32([[2.5, 0, 0], [0, 1, 0], [9, 0, 0], [2, 0.5, 0]])
        >>> grid = (1, 1, 1), (0, 0, 0, 4, 4, 1)
        >>> bevops.voxel_coords(points, *grid).tolist()
        [[0, 0, 2], [0, 1, 0], [-1, -1, -1], [0, 0, 2]]
    """
    result: Array = _call_on_grid(
        "voxel_coords", points, ptr, batch, voxel_size, point_range, out=out
    )
    return result
