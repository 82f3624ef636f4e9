"""From cameras' features to the bird's-eye view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from bevops._arrays import Array, Metadata, is_tensor
from bevops._call import call

__all__ = [
    "bev_pool",
    "bev_pool_backward",
    "deformable_aggregation",
    "deformable_aggregation_backward",
    "ms_deform_attn",
    "ms_deform_attn_backward",
    "sort_bev_ranks",
]


def ms_deform_attn(
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> Array:
    """Sums weighted bilinear samples of `value [B,K,H,D]` for each query, giving `[B,Q,H*D]`.

    `spatial_shapes [L,2]` holds each level's (height, width), and `level_start_index [L]` its first
    key. `sampling_locations [B,Q,H,L,P,2]` are (x, y), with the level between 0 and 1 and zeros
    beyond it. `attention_weights [B,Q,H,L,P]` are used as given.
    """
    result: Array = call(
        "ms_deform_attn",
        value,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        attention_weights,
    )
    return result


def ms_deform_attn_backward(
    grad: Array,
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> tuple[Array, Array, Array]:
    """Returns the gradients of the value, locations and weights, given that of the result."""
    inputs = (value, spatial_shapes, level_start_index, sampling_locations, attention_weights)
    result: tuple[Array, Array, Array] = call("ms_deform_attn_backward", grad, *inputs)
    return result


def deformable_aggregation(
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
) -> Array:
    """Sums samples of `features [B,K,C]` over points, cameras and levels, giving `[B,A,C]`.

    `spatial_shapes` is `[cams,L,2]`, and `level_start_index [cams,L]` includes each camera's
    offset. A point of `sampling_locations [B,A,P,cams,2]` is dropped unless 0 < x < 1 and
    0 < y < 1. `weights [B,A,P,cams,L,G]` has one weight for each group of C/G channels.
    """
    result: Array = call(
        "deformable_aggregation",
        features,
        spatial_shapes,
        level_start_index,
        sampling_locations,
        weights,
    )
    return result


def deformable_aggregation_backward(
    grad: Array,
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
) -> tuple[Array, Array, Array]:
    """Returns the gradients of the features, locations and weights, given that of the result."""
    inputs = (features, spatial_shapes, level_start_index, sampling_locations, weights)
    result: tuple[Array, Array, Array] = call("deformable_aggregation_backward", grad, *inputs)
    return result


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
