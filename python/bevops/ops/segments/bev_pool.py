"""From cameras' features to the bird's-eye view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from bevops._arrays import Array, is_tensor
from bevops._call import call

__all__ = ["bev_pool", "bev_pool_backward", "sort_bev_ranks"]


def _grid_of(name: str, features: Any, shape: Sequence[int]) -> Sequence[int]:
    """(Z, Y, X). The operator takes B and C from the features, where they may be symbolic."""
    if not hasattr(shape, "__len__") or len(shape) != 5:
        raise ValueError(f"{name}: shape must be (B,Z,Y,X,C), got {shape!r}")
    sizes: Sequence[int] = getattr(features, "shape", ())
    if len(sizes) == 5 and (shape[0] != sizes[0] or shape[4] != sizes[4]):
        raise ValueError(
            f"{name}: shape must have B = {sizes[0]} and C = {sizes[4]} as in features, "
            f"got {shape!r}"
        )
    return shape[1], shape[2], shape[3]


def bev_pool(
    depth: Array | None,
    features: Array,
    ranks_depth: Array | None,
    ranks_feat: Array,
    ranks_bev: Array,
    shape: Sequence[int],
    *,
    sorted: bool = False,
) -> Array:
    """Sums depth-weighted camera features into a bird's-eye grid, as in BEVDet and BEVFusion.

    The ranks are flat indices that list E entries, in any order. Entry i adds
    `depth.flat[ranks_depth[i]]` times row `ranks_feat[i]` of the features to cell `ranks_bev[i]`.
    The result is twice differentiable in the depth and the features.

    Args:
        depth: `[B,N,D,H,W]`: a weight for each of N cameras' pixels at D depths. None means 1.
        features: `[B,N,H,W,C]`: a row of C channels for each pixel.
        ranks_depth: `[E]`: indices over (B,N,D,H,W). It may be None if `depth` is.
        ranks_feat: `[E]`: indices over (B,N,H,W).
        ranks_bev: `[E]`: indices over (B,Z,Y,X).
        shape: The grid's (B,Z,Y,X,C).
        sorted: Promises that `ranks_bev` never falls, as after `sort_bev_ranks`. CUDA then skips
            its own sort.

    Returns:
        `[B,C,Z,Y,X]` of `features`' type, with 0 in the cells that no entry reaches.

    Example:
        >>> depth = np.float32([0.25, 0.75]).reshape(1, 1, 2, 1, 1)  # one pixel, at two depths
        >>> features = np.float32([8]).reshape(1, 1, 1, 1, 1)
        >>> ranks = np.array([0, 1]), np.array([0, 0]), np.array([2, 0])
        >>> bevops.bev_pool(depth, features, *ranks, (1, 1, 1, 3, 1)).ravel().tolist()
        [6.0, 0.0, 2.0]
    """
    grid = _grid_of("bev_pool", features, shape)
    result: Array = call(
        "bev_pool", features, ranks_feat, ranks_bev, depth, ranks_depth, *grid, sorted
    )
    return result


def bev_pool_backward(
    grad: Array,
    depth: Array | None,
    features: Array,
    ranks_depth: Array | None,
    ranks_feat: Array,
    ranks_bev: Array,
    shape: Sequence[int],
) -> tuple[Array, Array]:
    """The gradients of `bev_pool`, for use without autograd.

    Args:
        grad: `[B,C,Z,Y,X]`: the gradient of the result.
        depth: `[B,N,D,H,W]` or None, as given to the forward call, like the rest.
        features: `[B,N,H,W,C]`.
        ranks_depth, ranks_feat, ranks_bev: The entries' flat indices, `[E]` each.
        shape: The grid's (B,Z,Y,X,C).

    Returns:
        `(grad_depth, grad_features)`, with the shapes of those inputs. `grad_depth` is empty if
        `depth` is None. It is float64 if any input is, and otherwise float32.

    Example:
        >>> depth = np.float32([0.25, 0.75]).reshape(1, 1, 2, 1, 1)  # one pixel, at two depths
        >>> features = np.float32([8]).reshape(1, 1, 1, 1, 1)
        >>> ranks = np.array([0, 1]), np.array([0, 0]), np.array([2, 0])
        >>> grad = np.float32([4, 0, 0]).reshape(1, 1, 1, 1, 3)
        >>> grads = bevops.bev_pool_backward(grad, depth, features, *ranks, (1, 1, 1, 3, 1))
        >>> grads[0].ravel().tolist(), grads[1].item()
        ([0.0, 32.0], 3.0)
    """
    inputs = (grad, features, ranks_feat, ranks_bev, depth, ranks_depth)
    grid = _grid_of("bev_pool_backward", features, shape)
    result: tuple[Array, Array] = call(
        "bev_pool_backward", *inputs, *grid, False, depth is not None
    )
    return result


@overload
def sort_bev_ranks(
    ranks_depth: Array, ranks_feat: Array, ranks_bev: Array
) -> tuple[Array, Array, Array]: ...


@overload
def sort_bev_ranks(
    ranks_depth: None, ranks_feat: Array, ranks_bev: Array
) -> tuple[None, Array, Array]: ...


def sort_bev_ranks(ranks_depth: Any, ranks_feat: Any, ranks_bev: Any) -> tuple[Any, Any, Any]:
    """Sorts `bev_pool`'s entries by cell, so that it need not do so in every call.

    The sort is stable, so the pooled result keeps its bits.

    Args:
        ranks_depth: `[E]`: each entry's index in the depth, or None.
        ranks_feat: `[E]`: each entry's row of the features.
        ranks_bev: `[E]`: each entry's cell.

    Returns:
        `(ranks_depth, ranks_feat, ranks_bev)` in the new order, for `bev_pool(..., sorted=True)`.

    Example:
        >>> ranks = np.array([0, 1, 2]), np.array([7, 8, 9]), np.array([5, 3, 5])
        >>> [each.tolist() for each in bevops.sort_bev_ranks(*ranks)]
        [[1, 0, 2], [8, 7, 9], [3, 5, 5]]
    """
    given = [ranks_feat, ranks_bev] if ranks_depth is None else [ranks_depth, ranks_feat, ranks_bev]
    if not (all(map(is_tensor, given)) or all(isinstance(ranks, np.ndarray) for ranks in given)):
        kinds = [type(ranks).__name__ for ranks in given]
        raise TypeError(f"sort_bev_ranks: ranks must be all arrays or all tensors, got {kinds}")
    shapes = [tuple(ranks.shape) for ranks in given]
    if len(set(shapes)) != 1 or len(shapes[0]) != 1:
        raise ValueError(f"sort_bev_ranks: ranks must be vectors of one length, got {shapes}")
    order = (
        ranks_bev.argsort(stable=True) if is_tensor(ranks_bev) else ranks_bev.argsort(kind="stable")
    )
    return None if ranks_depth is None else ranks_depth[order], ranks_feat[order], ranks_bev[order]
