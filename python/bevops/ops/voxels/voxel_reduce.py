"""One row of features for each voxel."""

from typing import Literal, TypeAlias, overload

from bevops._arrays import Array
from bevops._call import call

__all__ = ["voxel_reduce", "voxel_reduce_backward"]

Reduction: TypeAlias = Literal["max", "sum", "mean"]


@overload
def voxel_reduce(
    features: Array,
    coords: Array,
    reduce: Reduction = ...,
    *,
    return_inverse: Literal[False] = ...,
) -> tuple[Array, Array]: ...


@overload
def voxel_reduce(
    features: Array, coords: Array, reduce: Reduction = ..., *, return_inverse: Literal[True]
) -> tuple[Array, Array, Array]: ...


def voxel_reduce(
    features: Array, coords: Array, reduce: Reduction = "max", *, return_inverse: bool = False
) -> tuple[Array, ...]:
    """Combines the features of the points in each voxel.

    The result is twice differentiable in the features.

    Args:
        features: `[N,C]`: a row for each point.
        coords: Integers `[N,3]`, or `[N,4]` with the scene first: each point's voxel, as from
            `voxel_coords`. A point with a negative coordinate is dropped.
        reduce: "max", "sum" or "mean".
        return_inverse: Whether to return each point's row in the result too.

    Returns:
        The features `[V,C]` and the coordinates `[V,3 or 4]` of the V occupied voxels, in
        lexicographic order. `return_inverse` adds int64 `[N]`, with -1 for a dropped point.

    Example:
        >>> features = np.float32([[1], [5], [2]])
        >>> coords = np.array([[0, 1, 0], [0, 1, 0], [0, 0, 3]])
        >>> highest, cells = bevops.voxel_reduce(features, coords)
        >>> highest.tolist(), cells.tolist()
        ([[2.0], [5.0]], [[0, 0, 3], [0, 1, 0]])
    """
    result: tuple[Array, ...] = call("voxel_reduce", features, coords, reduce)
    return result if return_inverse else result[:2]


def voxel_reduce_backward(
    grad: Array,
    features: Array,
    inverse: Array,
    reduce: Reduction = "max",
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `voxel_reduce`, for use without autograd.

    Args:
        grad: `[V,C]`: the gradient of the voxels' features.
        features: `[N,C]`, as given to the forward call.
        inverse: `[N]`: each point's voxel or -1, from `voxel_reduce(..., return_inverse=True)`.
        reduce: "max", "sum" or "mean". The gradient of a maximum goes to the lowest tied index.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of `features`, with its shape and type.

    Example:
        >>> features, inverse = np.float32([[1], [5], [2]]), np.array([1, 1, 0])
        >>> bevops.voxel_reduce_backward(np.float32([[10], [20]]), features, inverse).tolist()
        [[0.0], [20.0], [10.0]]
    """
    result: Array = call("voxel_reduce_backward", grad, features, inverse, reduce, out=out)
    return result
