"""The names that take NumPy arrays too, and so must not import PyTorch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import bevops
from bevops._arrays import Array, Metadata, dtype_name, is_tensor
from bevops.compat._bev import pool_points
from bevops.compat._boxes import box_pair
from bevops.compat._errors import own_errors
from bevops.compat._types import under_autocast, widened, without_autocast
from bevops.ops.sampling.grid_sample import Mode, PaddingMode


def _integers(array: Any) -> Any:
    """For the arguments that mx_driving casts, whatever their type."""
    if not hasattr(array, "dtype") or dtype_name(array.dtype) in ("int32", "int64"):
        return array
    return array.long() if is_tensor(array) else array.astype("int64")


@own_errors()
def geometric_kernel_attention(
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> Array:
    """`bevops.geometric_kernel_attention`, in the value's type under autocast too."""
    others = spatial_shapes, level_start_index, sampling_locations, attention_weights
    return without_autocast(bevops.geometric_kernel_attention, value, *others)


@own_errors()
def multi_scale_deformable_attn(
    value: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    attention_weights: Array,
) -> Array:
    """`bevops.ms_deform_attn`. Under autocast, a half value gives float32."""
    if under_autocast(value):
        value = widened(value)
    levels = _integers(spatial_shapes), _integers(level_start_index)
    return without_autocast(
        bevops.ms_deform_attn, value, *levels, sampling_locations, attention_weights
    )


@own_errors()
def deformable_aggregation(
    features: Array,
    spatial_shapes: Metadata,
    level_start_index: Metadata,
    sampling_locations: Array,
    weights: Array,
) -> Array:
    """`bevops.deformable_aggregation`, in the features' type under autocast too."""
    levels = _integers(spatial_shapes), _integers(level_start_index)
    return without_autocast(
        bevops.deformable_aggregation, features, *levels, sampling_locations, weights
    )


@own_errors()
def grid_sampler2d_v2(
    input: Array,
    grid: Array,
    mode: Mode = "bilinear",
    padding_mode: PaddingMode = "zeros",
    align_corners: bool = False,
) -> Array:
    """`bevops.grid_sample`."""
    return bevops.grid_sample(input, grid, mode, padding_mode, align_corners)


@own_errors()
def radius(
    x: Array, y: Array, ptr_x: Metadata, ptr_y: Metadata, r: float, max_num_neighbors: int
) -> Array:
    """`bevops.radius` with an int32 result."""
    edges: Any = bevops.radius(
        x, y, r, ptr_x=ptr_x, ptr_y=ptr_y, max_num_neighbors=max_num_neighbors
    )
    narrow: Array = edges.int() if is_tensor(edges) else edges.astype("int32")
    return narrow


@own_errors()
def boxes_overlap_bev(boxes_a: Array, boxes_b: Array) -> Array:
    """The common area of 5-column corner boxes, or of 7-column centre boxes."""
    if any(getattr(boxes, "shape", ())[1:] == (5,) for boxes in (boxes_a, boxes_b)):
        corners = box_pair("boxes_overlap_bev", boxes_a, boxes_b, 5)
        return bevops.boxes_overlap_bev(*corners, format="xyxyr", clockwise=False)
    centres = box_pair("boxes_overlap_bev", boxes_a, boxes_b, 7)
    return bevops.boxes_overlap_bev(*centres, format="xyzwhdr")


@own_errors()
def boxes_iou_bev(boxes_a: Array, boxes_b: Array) -> Array:
    """The IoU, seen from above, of 7-column centre boxes."""
    centres = box_pair("boxes_iou_bev", boxes_a, boxes_b, 7)
    return bevops.boxes_overlap_bev(*centres, format="xyzwhdr", mode="iou")


def _pool(feat: Any, depth: Any, *ranks_and_shape: Any) -> Any:
    return bevops.bev_pool(depth, feat, *ranks_and_shape)


def _point_rows(feat: Any, coords: Any, shape: Sequence[int]) -> Any:
    """`[N,C]`. mx_driving reads a `feat` of more axes as rows of C, and takes the first N."""
    sizes, ranks = (list(getattr(array, "shape", ())) for array in (feat, coords))
    if len(shape) == 5 and ranks[1:] == [4]:
        count, channels = ranks[0], shape[4]
        if sizes == [count, channels]:
            return feat
        if len(sizes) > 2 and math.prod(sizes) >= count * channels:
            return feat.reshape(-1)[: count * channels].reshape(count, channels)
    raise ValueError(
        "bev_pool_v3: without depth, expected feat with N rows of C, ranks_bev [N,4] and "
        f"bev_feat_shape (B,Z,Y,X,C), got {sizes}, {ranks} and {shape!r}"
    )


def _pool_points(feat: Any, coords: Any, shape: Sequence[int]) -> Any:
    grid = pool_points(_point_rows(feat, coords, shape), coords, shape)
    return grid.contiguous() if is_tensor(grid) else np.ascontiguousarray(grid)


@own_errors(features="feat", shape="bev_feat_shape")
def bev_pool_v3(
    depth: Array | None,
    feat: Array,
    ranks_depth: Array | None,
    ranks_feat: Array | None,
    ranks_bev: Array,
    bev_feat_shape: Sequence[int],
) -> Array:
    """`bevops.bev_pool`.

    Without `depth`, it sums the rows of `feat` at `ranks_bev [N,4]`: (y, x, z, scene).
    """
    if depth is None and (ranks_feat is None or getattr(ranks_bev, "ndim", 1) == 2):
        return without_autocast(_pool_points, feat, ranks_bev, bev_feat_shape)
    if ranks_feat is None:
        raise ValueError("bev_pool_v3: depth needs ranks_feat, got None")
    return without_autocast(_pool, feat, depth, ranks_depth, ranks_feat, ranks_bev, bev_feat_shape)


@own_errors(features="feat", shape="bev_feat_shape")
def bev_pool_v2(
    depth: Array,
    feat: Array,
    ranks_depth: Array,
    ranks_feat: Array,
    ranks_bev: Array,
    bev_feat_shape: Sequence[int],
    interval_starts: Array,
    interval_lengths: Array,
) -> Array:
    """`bevops.bev_pool`, in float32 for half features.

    The intervals only repeat what `ranks_bev` says, so they are not read.
    """
    ranks = map(_integers, (ranks_depth, ranks_feat, ranks_bev))
    return without_autocast(_pool, widened(feat), depth, *ranks, bev_feat_shape)


@own_errors(features="feat", ranks_bev="geom_feat's cells")
def bev_pool(feat: Array, geom_feat: Array, B: int, D: int, H: int, W: int) -> Array:
    """`[B,C,D,H,W]`: the sums of `feat [N,C]` at `geom_feat [N,4]`, which is (h, w, d, scene)."""
    if feat.ndim != 2 or tuple(geom_feat.shape) != (feat.shape[0], 4):
        raise ValueError(
            "bev_pool: feat and geom_feat must have shapes [N,C] and [N,4], "
            f"got {list(feat.shape)} and {list(geom_feat.shape)}"
        )
    shape = (*map(int, (B, D, H, W)), feat.shape[1])
    return without_autocast(_pool_points, feat, geom_feat, shape)
