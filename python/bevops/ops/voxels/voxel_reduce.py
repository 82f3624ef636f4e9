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
    """Combines the rows of `features [N,C]` that share their `coords [N,3 or 4]`.

    Returns the features `[V,C]` and coordinates of the voxels, in lexicographic order. Rows with a
    negative coordinate are dropped. `return_inverse` adds each point's voxel, or -1.
    """
    result: tuple[Array, ...] = call("voxel_reduce", features, coords, reduce)
    return result if return_inverse else result[:2]


def voxel_reduce_backward(
    grad: Array, features: Array, inverse: Array, reduce: Reduction = "max"
) -> Array:
    """The gradient of `features`. That of a maximum goes to the lowest tied index."""
    result: Array = call("voxel_reduce_backward", grad, features, inverse, reduce)
    return result
