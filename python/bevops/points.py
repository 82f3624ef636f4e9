"""Neighbour search in point clouds."""

from typing import Literal, TypeAlias

from bevops._call import Array, Metadata, call

__all__ = ["radius", "radius_padded"]

Keep: TypeAlias = Literal["first", "nearest"]


def radius(
    x: Array,
    y: Array,
    r: float,
    *,
    ptr_x: "Metadata | None" = None,
    ptr_y: "Metadata | None" = None,
    batch_x: "Metadata | None" = None,
    batch_y: "Metadata | None" = None,
    max_num_neighbors: int | None = None,
    keep: Keep = "first",
) -> Array:
    """Finds the points of `x [Nx,D]` that are closer than `r` to each point of `y [Ny,D]`.

    Returns int64 `[2,E]`: row 0 indexes y and row 1 indexes x, ordered by y and then by x. Scenes
    are given by offsets `ptr_* [B+1]` or by sorted ids `batch_*`. Under a cap, `keep` chooses the
    lowest indices or the closest points.
    """
    result: Array = call("radius", x, y, ptr_x, ptr_y, batch_x, batch_y, r, max_num_neighbors, keep)
    return result


def radius_padded(
    x: Array,
    y: Array,
    r: float,
    max_num_neighbors: int,
    *,
    ptr_x: "Metadata | None" = None,
    ptr_y: "Metadata | None" = None,
    batch_x: "Metadata | None" = None,
    batch_y: "Metadata | None" = None,
    keep: Keep = "first",
) -> tuple[Array, Array]:
    """`radius` with results of fixed size, for CUDA graphs and export.

    Returns indices into x, `[Ny,max_num_neighbors]` padded with -1, and their counts `[Ny]`.
    """
    result: tuple[Array, Array] = call(
        "radius_padded", x, y, ptr_x, ptr_y, batch_x, batch_y, r, max_num_neighbors, keep
    )
    return result
