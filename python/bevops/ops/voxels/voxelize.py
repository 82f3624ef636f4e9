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
    operator: str, points: Any, ptr: Any, batch: Any, size: Any, bounds: Any, *limits: int
) -> Any:
    grid = _numbers(operator, "voxel_size", size, 3) + _numbers(operator, "point_range", bounds, 6)
    return call(operator, points, ptr, batch, *grid, *limits, ptr is not None or batch is not None)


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
    """Gathers `points [N,F]`, whose first columns are x, y and z, into the cells of a grid.

    `voxel_size` is (x, y, z), and `point_range` the low and then the high corner. Returns
    `voxels [V,max_points,F]` padded with 0, int32 `coords [V,3]` as (z, y, x), and int64
    `counts [V]`. Voxels come in first-seen order and keep their earliest points. With scenes,
    `max_voxels` holds for each, and coords begin with the scene. `voxels` is differentiable in
    `points`.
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
) -> Array:
    """Each point's cell in the grid of `voxelize`, as int32 `[N,3]`: (z, y, x), or all -1 outside.

    With scenes, rows begin with the scene.
    """
    result: Array = _call_on_grid("voxel_coords", points, ptr, batch, voxel_size, point_range)
    return result
