"""The nearest neighbours of each point, in a row of its own."""

from collections.abc import Sequence

from bevops._arrays import Array, Metadata
from bevops._call import call

__all__ = ["knn_padded"]


def knn_padded(
    x: Array,
    y: Array,
    k: int,
    *,
    ptr_x: "Metadata | None" = None,
    ptr_y: "Metadata | None" = None,
    batch_x: "Metadata | None" = None,
    batch_y: "Metadata | None" = None,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """`knn` with results of a fixed size, for CUDA graphs and export.

    Args:
        x: `[Nx,D]`: the points to search.
        y: `[Ny,D]`: the query points.
        k: How many neighbours each query gets, and so the width of the result. It gets fewer if its
            scene has fewer points.
        ptr_x, ptr_y: Offsets `[B+1]` that divide x and y into scenes, which are searched
            separately. Scene i is rows `ptr[i]:ptr[i+1]`.
        batch_x, batch_y: Each point's scene as sorted ids, `[Nx]` and `[Ny]`, in place of offsets.
        out: Two arrays to fill in place of new ones.

    Returns:
        `(indices, counts)`, both int64. `indices [Ny,k]` holds each query's neighbours in x,
        nearest first with ties to the lower index, and padded with -1. `counts [Ny]` says how many
        each row holds.

    Example:
        >>> x, y = np.float32([[0], [5]]), np.float32([[1], [4]])
        >>> indices, counts = bevops.knn_padded(x, y, 3)
        >>> indices.tolist(), counts.tolist()
        ([[0, 1, -1], [1, 0, -1]], [2, 2])
    """
    result: tuple[Array, Array] = call(
        "knn_padded", x, y, ptr_x, ptr_y, batch_x, batch_y, k, out=out
    )
    return result
