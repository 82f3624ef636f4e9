"""The table that sparse layers read."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from bevops._arrays import Array
from bevops._call import call
from bevops.ops._lists import PerAxis, listed

__all__ = ["sparse_neighbors"]

SparseKind: TypeAlias = Literal["submanifold", "regular", "transposed"]


def _output_size(
    kind: str, size: int, taps: int, stride: int, padding: int, dilation: int, extra: int
) -> int:
    overhang = dilation * (taps - 1) - 2 * padding
    if kind == "regular":
        return (size - 1 - overhang) // stride + 1
    return (size - 1) * stride + overhang + extra + 1 if kind == "transposed" else size


def _table(
    operator: str,
    coords: Any,
    shape: Sequence[int],
    kind: SparseKind,
    window: Sequence[PerAxis],
    *limits: int,
    out: Any,
) -> tuple[tuple[int, ...], Any]:
    """The output's shape, and the operator's results. `window` begins with the kernel's size."""
    sizes = listed(shape, 1)
    taps, *options = (listed(each, len(sizes)) for each in window)
    results = call(operator, coords, sizes, taps, kind, *options, *limits, out=out)
    found_shape = [
        _output_size(kind, size, taps[axis], *[each[axis] for each in options])
        for axis, size in enumerate(sizes)
    ]
    return tuple(found_shape), results


def sparse_neighbors(
    coords: Array,
    shape: Sequence[int],
    kernel_size: PerAxis,
    *,
    kind: SparseKind = "submanifold",
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    output_padding: PerAxis = 0,
    out: Sequence[Array] | None = None,
) -> tuple[Array, tuple[int, ...], Array]:
    """Finds a sparse layer's output sites, and the input row that each of their taps reads.

    One table serves any number of calls of `sparse_conv` and `sparse_pool`.

    Args:
        coords: `[N,1+D]` integers in any order: a scene, and then D coordinates, from 1 to 4.
        shape: The grid's D sizes. A coordinate outside it is an error.
        kernel_size: One number, or one for each axis, as are the options after `kind`.
        kind: `"submanifold"` keeps the input's sites and centres the kernel on each. `"regular"`
            makes each site whose kernel meets an input, and `"transposed"` is its reverse.
        stride: As in a dense convolution. A submanifold layer has no use for it.
        padding: Likewise.
        dilation: The distance between taps.
        output_padding: Added to the sizes of a transposed layer's output.
        out: Two arrays to fill with `coords` and `neighbors`. Only a submanifold table takes it.

    Returns:
        The output's `coords [M,1+D]`, its `shape`, and `neighbors [M,K]`, which holds -1 where a
        tap meets no input. Taps are row-major over the kernel. If rows share a site, a regular or
        transposed table has K columns for each repeat.

    Example:
        >>> coords = np.array([[0, 2], [0, 3], [0, 7]])
        >>> bevops.sparse_neighbors(coords, [8], 3)[2]
        array([[-1,  0,  1],
               [ 0,  1, -1],
               [-1,  2, -1]])
        >>> found, shape, _ = bevops.sparse_neighbors(coords, [8], 2, kind="regular", stride=2)
        >>> found.tolist(), shape
        ([[0, 1], [0, 3]], (4,))
    """
    window = kernel_size, stride, padding, dilation, output_padding
    found_shape, (found, neighbors) = _table(
        "sparse_neighbors", coords, shape, kind, window, out=out
    )
    return found, found_shape, neighbors
