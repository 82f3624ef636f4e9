"""A softmax within each group of rows."""

from typing import Any

from bevops._arrays import Array
from bevops._call import call

__all__ = ["scatter_softmax", "scatter_softmax_backward"]


def scatter_softmax(
    values: Array, index: Any, *, size: int | None = None, out: Array | None = None
) -> Array:
    """A softmax over the rows that share an index, for each of their columns.

    Each group's maximum is subtracted first, so values of any magnitude are safe.

    Args:
        values: `[N,...]`.
        index: Integers `[N]`, in any order: each row's group.
        size: The number of groups. By default it is the largest index plus 1, for which a GPU must
            be waited for.
        out: An array to fill in place of a new one.

    Returns:
        An array like `values`, which is differentiable in them.

    Example:
        >>> bevops.scatter_softmax(np.float32([1000, 7, 1000]), np.array([0, 1, 0])).tolist()
        [0.5, 1.0, 0.5]
    """
    result: Array = call("scatter_softmax", values, index, size, out=out)
    return result


def scatter_softmax_backward(
    grad: Array, output: Array, index: Any, *, size: int | None = None, out: Array | None = None
) -> Array:
    """The gradient of `scatter_softmax`, for use without autograd.

    Args:
        grad: `[N,...]`: the gradient of the result.
        output: That result.
        index, size: As in the forward call.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of the values.

    Example:
        >>> output, index = np.float32([0.5, 1, 0.5]), np.array([0, 1, 0])
        >>> bevops.scatter_softmax_backward(np.float32([4, 4, 0]), output, index).tolist()
        [1.0, 0.0, -1.0]
    """
    result: Array = call("scatter_softmax_backward", grad, output, index, size, out=out)
    return result
