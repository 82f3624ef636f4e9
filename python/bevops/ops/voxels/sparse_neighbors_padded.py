"""The table that sparse layers read, with a fixed number of rows."""

from collections.abc import Sequence

from bevops._arrays import Array
from bevops.ops._lists import PerAxis
from bevops.ops.voxels.sparse_neighbors import SparseKind, _table

__all__ = ["sparse_neighbors_padded"]


def sparse_neighbors_padded(
    coords: Array,
    shape: Sequence[int],
    kernel_size: PerAxis,
    max_rows: int | None = None,
    *,
    kind: SparseKind = "submanifold",
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    output_padding: PerAxis = 0,
    out: Sequence[Array] | None = None,
) -> tuple[Array, tuple[int, ...], Array, Array]:
    """`sparse_neighbors` with results of a fixed size, for CUDA graphs and export.

    An input row whose scene is -1 is spare, and is nobody's neighbour. So this takes the `coords`
    of `voxelize_padded` with `ptr`, and its own.

    Args:
        coords: `[N,1+D]` integers in any order: a scene, and then D coordinates, from 1 to 4. Only
            a submanifold layer lets real rows share a site.
        shape: The grid's D sizes. A real row outside it is an error.
        kernel_size: One number, or one for each axis, as are the options after `kind`.
        max_rows: The rows of a regular or transposed layer's results, at least 1. Of more sites
            than this, the first in lexicographic order stay. A submanifold layer has no use for it.
        kind: `"submanifold"` keeps the input's rows and centres the kernel on each. `"regular"`
            makes each site whose kernel meets an input, and `"transposed"` is its reverse.
        stride: As in a dense convolution. A submanifold layer has no use for it.
        padding: Likewise.
        dilation: The distance between taps.
        output_padding: Added to the sizes of a transposed layer's output.
        out: Three arrays to fill with `coords`, `neighbors` and `count`.

    Returns:
        The output's `coords [M,1+D]`, its `shape`, `neighbors [M,K]` and `count`. M is N for a
        submanifold layer, and otherwise `max_rows`. A spare row is all -1 in both arrays. `count`
        is an int64 array with no axes: how many rows are real.

    Example:
        >>> coords = np.array([[0, 2], [-1, -1], [0, 3]])
        >>> bevops.sparse_neighbors_padded(coords, [8], 3)[2]
        array([[-1,  0,  2],
               [-1, -1, -1],
               [ 0,  2, -1]])
        >>> found, shape, neighbors, count = bevops.sparse_neighbors_padded(
        ...     coords, [8], 2, max_rows=2, kind="regular", stride=2
        ... )
        >>> found.tolist(), shape, neighbors.tolist(), count.item()
        ([[0, 1], [-1, -1]], (4,), [[0, 2], [-1, -1]], 1)
    """
    window = kernel_size, stride, padding, dilation, output_padding
    rows = 0 if max_rows is None else max_rows
    found_shape, (found, neighbors, count) = _table(
        "sparse_neighbors_padded", coords, shape, kind, window, rows, out=out
    )
    return found, found_shape, neighbors, count
