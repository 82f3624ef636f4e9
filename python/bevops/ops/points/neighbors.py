"""Neighbour search in point clouds."""

from typing import Literal, TypeAlias

from bevops._arrays import Array, Metadata
from bevops._call import call

__all__ = ["knn", "knn_graph", "radius", "radius_graph", "radius_padded"]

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


def radius_graph(
    x: Array,
    r: float,
    *,
    ptr: "Metadata | None" = None,
    batch: "Metadata | None" = None,
    loop: bool = False,
    max_num_neighbors: int | None = None,
    keep: Keep = "first",
) -> Array:
    """`radius` of `x [N,D]` with itself, as int64 `[2,E]` with rows (neighbour, centre).

    Edges are ordered by centre and then by neighbour. Unless `loop`, a point is left out of its own
    neighbours before the cap applies.
    """
    result: Array = call("radius_graph", x, ptr, batch, r, max_num_neighbors, keep, loop)
    return result


def knn(
    x: Array,
    y: Array,
    k: int,
    *,
    ptr_x: "Metadata | None" = None,
    ptr_y: "Metadata | None" = None,
    batch_x: "Metadata | None" = None,
    batch_y: "Metadata | None" = None,
) -> Array:
    """Finds the `k` points of `x [Nx,D]` that are nearest to each point of `y [Ny,D]`.

    Returns int64 `[2,E]`: row 0 indexes y and row 1 indexes x, ordered by y and then nearest first,
    with ties to the lower index. Scenes are given as for `radius`; one with fewer than k points
    gives fewer edges.
    """
    result: Array = call("knn", x, y, ptr_x, ptr_y, batch_x, batch_y, k)
    return result


def knn_graph(
    x: Array,
    k: int,
    *,
    ptr: "Metadata | None" = None,
    batch: "Metadata | None" = None,
    loop: bool = False,
) -> Array:
    """`knn` of `x [N,D]` with itself, as int64 `[2,E]` with rows (neighbour, centre).

    Edges are ordered by centre and then nearest first. Unless `loop`, the k are other points.
    """
    result: Array = call("knn_graph", x, ptr, batch, k, loop)
    return result
