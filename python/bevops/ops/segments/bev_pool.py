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
    """Sums rows of `features [B,N,H,W,C]` into a grid of `shape` (B,Z,Y,X,C), giving `[B,C,Z,Y,X]`.

    Entry i adds `depth.flat[ranks_depth[i]]` times row `ranks_feat[i]` to cell `ranks_bev[i]`.
    `depth` is `[B,N,D,H,W]`, or None for weights of 1. Entries come in any order. `sorted` promises
    that of `sort_bev_ranks`, which spares CUDA a sort.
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
    """Returns the gradients of `depth` (empty if it is None) and `features`."""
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
    """Puts `bev_pool`'s entries in the order of their cells, which it then need not do itself."""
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
