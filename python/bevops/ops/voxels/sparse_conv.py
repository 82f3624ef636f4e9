"""Convolution over the occupied sites of a grid."""

from collections.abc import Sequence
from typing import Any

from bevops._arrays import Array
from bevops._call import call

__all__ = ["sparse_conv", "sparse_conv_backward"]


def _direction(inverse_rows: int | None) -> tuple[bool, int]:
    return (False, 0) if inverse_rows is None else (True, inverse_rows)


def sparse_conv(
    features: Array,
    weight: Any,
    neighbors: Any,
    bias: Any = None,
    *,
    inverse_rows: int | None = None,
    out: Array | None = None,
) -> Array:
    """Gives what a dense convolution would at the output sites of a `sparse_neighbors` table.

    It is differentiable in `features`, `weight` and `bias`.

    Args:
        features: `[N,C]`, a row for each input site.
        weight: `[Cout,*kernel,C]`.
        neighbors: `[M,K]`, the row that each tap reads, or -1.
        bias: `[Cout]`, or None.
        inverse_rows: Give N to run the table backwards, as a U-Net's decoder does. `features` is
            then `[M,C]`, and the result has a row for each of the table's N input sites.
        out: An array to fill in place of a new one.

    Returns:
        `[M,Cout]`, or `[N,Cout]` if inverse, in the type of `features`.

    Example:
        >>> _, _, neighbors = bevops.sparse_neighbors(np.array([[0, 2], [0, 3]]), [8], 3)
        >>> weight = np.array([1.0, 10.0, 100.0]).reshape(1, 3, 1)
        >>> bevops.sparse_conv(np.array([[1.0], [2.0]]), weight, neighbors)
        array([[210.],
               [ 21.]])
    """
    result: Array = call(
        "sparse_conv", features, weight, neighbors, bias, *_direction(inverse_rows), out=out
    )
    return result


def sparse_conv_backward(
    grad: Array,
    features: Array,
    weight: Any,
    neighbors: Any,
    bias: Any = None,
    *,
    inverse_rows: int | None = None,
    features_grad: bool = True,
    weight_grad: bool = True,
    bias_grad: bool = True,
    out: Sequence[Array | None] | None = None,
) -> tuple[Array | None, Array | None, Array | None]:
    """The gradients of `sparse_conv`. PyTorch's autograd calls this for you.

    Args:
        grad: The gradient of its result.
        features: As in `sparse_conv`.
        weight: Likewise.
        neighbors: Likewise.
        bias: Likewise. Its gradient does not depend on it.
        inverse_rows: Likewise.
        features_grad: Whether the gradient of `features` is wanted.
        weight_grad: Whether that of `weight` is.
        bias_grad: Whether that of the bias is.
        out: Three arrays to fill in place of new ones, with None for each that is not wanted.

    Returns:
        The three gradients, each None if it is not wanted.

    Example:
        >>> neighbors, ones = np.array([[-1, 0, 1], [0, 1, -1]]), np.ones((2, 1))
        >>> found = bevops.sparse_conv_backward(ones, ones, np.ones((1, 3, 1)), neighbors)
        >>> [gradient.ravel().tolist() for gradient in found]
        [[2.0, 2.0], [1.0, 2.0, 1.0], [2.0]]
    """
    wanted = features_grad, weight_grad, bias_grad
    inputs = grad, features, weight, neighbors, bias
    found = call("sparse_conv_backward", *inputs, *_direction(inverse_rows), *wanted, out=out)
    return (
        found[0] if features_grad else None,
        found[1] if weight_grad else None,
        found[2] if bias_grad else None,
    )
