"""Neighbour search in point clouds."""

from collections.abc import Sequence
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
    """Finds the points of `x` that are closer than `r` to each point of `y`.

    Args:
        x: `[Nx,D]`: the points to search.
        y: `[Ny,D]`: the query points.
        r: The radius, at least 0. A point at exactly this distance is left out.
        ptr_x, ptr_y: Offsets `[B+1]` that divide x and y into scenes, which are searched
            separately. Scene i is rows `ptr[i]:ptr[i+1]`.
        batch_x, batch_y: Each point's scene as sorted ids, `[Nx]` and `[Ny]`, in place of offsets.
        max_num_neighbors: The most neighbours for each query. None is no limit.
        keep: Which neighbours stay when there are too many: the "first" by index, or the "nearest".

    Returns:
        int64 `[2,E]`, a column for each pair. Row 0 indexes y and row 1 indexes x. Pairs are
        ordered by y and then by x.

    Example:
        >>> x, y = np.float32([[0], [1], [2], [5]]), np.float32([[0], [4]])
        >>> bevops.radius(x, y, 2.0).tolist()
        [[0, 0, 1], [0, 1, 3]]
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
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """`radius` with results of a fixed size, for CUDA graphs and export.

    Args:
        x: `[Nx,D]`: the points to search.
        y: `[Ny,D]`: the query points.
        r: The radius, at least 0. A point at exactly this distance is left out.
        max_num_neighbors: The most neighbours for each query, and so the width of the result.
        ptr_x, ptr_y: Offsets `[B+1]` that divide x and y into scenes, which are searched
            separately. Scene i is rows `ptr[i]:ptr[i+1]`.
        batch_x, batch_y: Each point's scene as sorted ids, `[Nx]` and `[Ny]`, in place of offsets.
        keep: Which neighbours stay when there are too many: the "first" by index, or the "nearest".
        out: Two arrays to fill in place of new ones.

    Returns:
        `(indices, counts)`, both int64. `indices [Ny,max_num_neighbors]` holds each query's
        neighbours in x, in rising order and padded with -1. `counts [Ny]` says how many each row
        holds.

    Example:
        >>> x, y = np.float32([[0], [1], [2], [5]]), np.float32([[0], [4]])
        >>> indices, counts = bevops.radius_padded(x, y, 2.0, 3)
        >>> indices.tolist(), counts.tolist()
        ([[0, 1, -1], [3, -1, -1]], [2, 1])
    """
    result: tuple[Array, Array] = call(
        "radius_padded", x, y, ptr_x, ptr_y, batch_x, batch_y, r, max_num_neighbors, keep, out=out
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
    """Links each point to the points that are closer to it than `r`.

    Args:
        x: `[N,D]`: the points.
        r: The radius, at least 0. A point at exactly this distance is left out.
        ptr: Offsets `[B+1]` that divide x into scenes, which are searched separately. Scene i is
            rows `ptr[i]:ptr[i+1]`.
        batch: Each point's scene as sorted ids `[N]`, in place of offsets.
        loop: Whether a point may be its own neighbour. If not, it takes up none of the places.
        max_num_neighbors: The most neighbours for each point. None is no limit.
        keep: Which neighbours stay when there are too many: the "first" by index, or the "nearest".

    Returns:
        int64 `[2,E]`, a column for each edge. Row 0 is the neighbour and row 1 the centre. Edges
        are ordered by centre and then by neighbour.

    Example:
        >>> bevops.radius_graph(np.float32([[0], [1], [5]]), 2.0).tolist()
        [[1, 0], [0, 1]]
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
    """Finds the `k` points of `x` that are nearest to each point of `y`.

    Args:
        x: `[Nx,D]`: the points to search.
        y: `[Ny,D]`: the query points.
        k: How many neighbours each query gets. It gets fewer if its scene has fewer points.
        ptr_x, ptr_y: Offsets `[B+1]` that divide x and y into scenes, which are searched
            separately. Scene i is rows `ptr[i]:ptr[i+1]`.
        batch_x, batch_y: Each point's scene as sorted ids, `[Nx]` and `[Ny]`, in place of offsets.

    Returns:
        int64 `[2,E]`, a column for each pair. Row 0 indexes y and row 1 indexes x. Pairs are
        ordered by y and then nearest first, with ties to the lower index.

    Example:
        >>> x, y = np.float32([[0], [1], [2], [5]]), np.float32([[0], [4]])
        >>> bevops.knn(x, y, 2).tolist()
        [[0, 0, 1, 1], [0, 1, 3, 2]]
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
    """Links each point to its `k` nearest neighbours.

    Args:
        x: `[N,D]`: the points.
        k: How many neighbours each point gets. It gets fewer if its scene is too small.
        ptr: Offsets `[B+1]` that divide x into scenes, which are searched separately. Scene i is
            rows `ptr[i]:ptr[i+1]`.
        batch: Each point's scene as sorted ids `[N]`, in place of offsets.
        loop: Whether a point may be its own neighbour. If not, it takes up none of the places.

    Returns:
        int64 `[2,E]`, a column for each edge. Row 0 is the neighbour and row 1 the centre. Edges
        are ordered by centre and then nearest first, with ties to the lower index.

    Example:
        >>> bevops.knn_graph(np.float32([[0], [1], [3]]), 1).tolist()
        [[1, 0, 1], [0, 1, 2]]
    """
    result: Array = call("knn_graph", x, ptr, batch, k, loop)
    return result
