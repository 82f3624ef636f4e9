"""One row for each group of rows."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, overload

from bevops._arrays import Array, Metadata
from bevops._call import as_outputs, call

__all__ = ["scatter", "scatter_backward", "segment", "segment_backward"]

Reduction: TypeAlias = Literal["sum", "mean", "min", "max"]


def _with_indices(name: str, out: Any, return_indices: bool) -> Any:
    """The operators have a second output even when it is switched off."""
    return out if out is None or return_indices else (*as_outputs(name, out, 1), None)


@overload
def scatter(
    values: Array,
    index: Any,
    reduce: Reduction = ...,
    *,
    size: int | None = ...,
    return_indices: Literal[False] = ...,
    out: Array | None = ...,
) -> Array: ...


@overload
def scatter(
    values: Array,
    index: Any,
    reduce: Reduction = ...,
    *,
    size: int | None = ...,
    return_indices: Literal[True],
    out: Sequence[Array] | None = ...,
) -> tuple[Array, Array]: ...


def scatter(
    values: Array,
    index: Any,
    reduce: Reduction = "sum",
    *,
    size: int | None = None,
    return_indices: bool = False,
    out: Array | Sequence[Array] | None = None,
) -> Array | tuple[Array, Array]:
    """Combines the rows that share an index.

    An empty group gives 0, and NaN in a group makes it NaN. The result is twice differentiable. The
    gradient of a minimum or maximum goes to the lowest tied row.

    Args:
        values: `[N,...]`, floats or integers.
        index: Integers `[N]`, in any order: each row's group.
        reduce: "sum", "mean", "min" or "max". The mean of integers is rounded down.
        size: The number G of groups. By default it is the largest index plus 1, for which a GPU
            must be waited for.
        return_indices: Whether to return the row of each minimum or maximum too.
        out: An array to fill in place of a new one, or two with `return_indices`. It needs `size`.

    Returns:
        `[G,...]` of the values' type. `return_indices` adds int64 of the same shape, with -1 for an
        empty group.

    Example:
        >>> values, index = np.float32([1, 5, 2]), np.array([2, 2, 0])
        >>> bevops.scatter(values, index).tolist()
        [2.0, 0.0, 6.0]
        >>> bevops.scatter(values, index, "max", return_indices=True)[1].tolist()
        [2, -1, 1]
    """
    given = _with_indices("scatter", out, return_indices)
    result: tuple[Array, Array] = call(
        "scatter", values, index, reduce, size, return_indices, out=given
    )
    return result if return_indices else result[0]


@overload
def segment(
    values: Array,
    ptr: Metadata,
    reduce: Reduction = ...,
    *,
    return_indices: Literal[False] = ...,
    out: Array | None = ...,
) -> Array: ...


@overload
def segment(
    values: Array,
    ptr: Metadata,
    reduce: Reduction = ...,
    *,
    return_indices: Literal[True],
    out: Sequence[Array] | None = ...,
) -> tuple[Array, Array]: ...


def segment(
    values: Array,
    ptr: Metadata,
    reduce: Reduction = "sum",
    *,
    return_indices: bool = False,
    out: Array | Sequence[Array] | None = None,
) -> Array | tuple[Array, Array]:
    """`scatter` for rows that are already in the order of their groups.

    Args:
        values: `[N,...]`, floats or integers.
        ptr: `[G+1]` offsets: group g has the rows from `ptr[g]` up to `ptr[g+1]`. Rows outside them
            are left out.
        reduce, return_indices: As in `scatter`.
        out: An array to fill in place of a new one, or two with `return_indices`.

    Returns:
        `[G,...]` of the values' type, and with `return_indices` the row of each extreme.

    Example:
        >>> bevops.segment(np.float32([1, 5, 2]), [0, 2, 2, 3], "mean").tolist()
        [3.0, 0.0, 2.0]
    """
    given = _with_indices("segment", out, return_indices)
    result: tuple[Array, Array] = call("segment", values, ptr, reduce, return_indices, out=given)
    return result if return_indices else result[0]


def scatter_backward(
    grad: Array, values: Array, index: Any, reduce: Reduction = "sum", *, out: Array | None = None
) -> Array:
    """The gradient of `scatter`, for use without autograd.

    Args:
        grad: `[G,...]`: the gradient of the result.
        values, index, reduce: As in the forward call.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of `values`.

    Example:
        >>> values, index = np.float32([1, 5, 2]), np.array([1, 1, 0])
        >>> bevops.scatter_backward(np.float32([10, 20]), values, index, "max").tolist()
        [0.0, 20.0, 10.0]
    """
    result: Array = call("scatter_backward", grad, values, index, reduce, out=out)
    return result


def segment_backward(
    grad: Array,
    values: Array,
    ptr: Metadata,
    reduce: Reduction = "sum",
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `segment`, for use without autograd.

    Args:
        grad: `[G,...]`: the gradient of the result.
        values, ptr, reduce: As in the forward call.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of `values`.

    Example:
        >>> values = np.float32([1, 5, 2])
        >>> bevops.segment_backward(np.float32([10, 20]), values, [0, 2, 3], "mean").tolist()
        [5.0, 5.0, 20.0]
    """
    result: Array = call("segment_backward", grad, values, ptr, reduce, out=out)
    return result
