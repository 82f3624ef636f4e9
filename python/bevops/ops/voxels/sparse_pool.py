"""Pooling over the occupied sites of a grid."""

from typing import Any

from bevops._arrays import Array
from bevops._call import call
from bevops.ops.voxels.voxel_reduce import Reduction

__all__ = ["sparse_pool", "sparse_pool_backward"]


def sparse_pool(
    features: Array, neighbors: Any, reduce: Reduction = "max", *, out: Array | None = None
) -> Array:
    """Combines the rows that each output site of a `sparse_neighbors` table reads.

    Empty sites are left out, so a maximum may be negative. It is differentiable in `features`.

    Args:
        features: `[N,C]`, a row for each input site.
        neighbors: `[M,K]`, the row that each tap reads, or -1.
        reduce: `"max"`, `"sum"` or `"mean"`. A maximum's gradient goes to the first tied tap.
        out: An array to fill in place of a new one.

    Returns:
        `[M,C]`. A site that reads no row gets 0.

    Example:
        >>> bevops.sparse_pool(np.array([[-3.0], [-1.0]]), np.array([[0, 1], [0, -1]]))
        array([[-1.],
               [-3.]])
    """
    result: Array = call("sparse_pool", features, neighbors, reduce, out=out)
    return result


def sparse_pool_backward(
    grad: Array,
    features: Array,
    neighbors: Any,
    reduce: Reduction = "max",
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `sparse_pool`. PyTorch's autograd calls this for you.

    Args:
        grad: `[M,C]`, the gradient of its result.
        features: As in `sparse_pool`.
        neighbors: Likewise.
        reduce: Likewise.
        out: An array to fill in place of a new one.

    Returns:
        `[N,C]`, the gradient of `features`.

    Example:
        >>> features = np.array([[-3.0], [-1.0]])
        >>> bevops.sparse_pool_backward(np.ones((1, 1)), features, np.array([[0, 1]]))
        array([[0.],
               [1.]])
    """
    result: Array = call("sparse_pool_backward", grad, features, neighbors, reduce, True, out=out)
    return result
