"""The operators as Huawei's `mx_driving` names them. docs/migration.md lists the differences."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import bevops
from bevops._arrays import Array, Metadata, is_tensor
from bevops.attention import geometric_kernel_attention
from bevops.cameras import deformable_aggregation
from bevops.cameras import ms_deform_attn as multi_scale_deformable_attn
from bevops.compat._modules import require_not_imported, stand_in
from bevops.sampling import Mode, PaddingMode

__all__ = [
    "bev_pool_v2",
    "bev_pool_v3",
    "boxes_iou_bev",
    "boxes_overlap_bev",
    "deformable_aggregation",
    "geometric_kernel_attention",
    "grid_sampler2d_v2",
    "multi_scale_deformable_attn",
    "radius",
]


def radius(
    x: Array, y: Array, ptr_x: Metadata, ptr_y: Metadata, r: float, max_num_neighbors: int
) -> Array:
    """`bevops.radius` with an int32 result."""
    edges: Any = bevops.radius(
        x, y, r, ptr_x=ptr_x, ptr_y=ptr_y, max_num_neighbors=max_num_neighbors
    )
    narrow: Array = edges.int() if is_tensor(edges) else edges.astype("int32")
    return narrow


def grid_sampler2d_v2(
    input: Array,
    grid: Array,
    mode: Mode = "bilinear",
    padding_mode: PaddingMode = "zeros",
    align_corners: bool = False,
) -> Array:
    """`bevops.grid_sample`."""
    return bevops.grid_sample(input, grid, mode, padding_mode, align_corners)


def boxes_overlap_bev(boxes_a: Array, boxes_b: Array) -> Array:
    """The common area of 5-column corner boxes, or of 7-column centre boxes."""
    if getattr(boxes_a, "shape", ())[-1:] == (5,):
        return bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyxyr", clockwise=False)
    return bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyzwhdr")


def boxes_iou_bev(boxes_a: Array, boxes_b: Array) -> Array:
    """The IoU, seen from above, of 7-column centre boxes."""
    return bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyzwhdr", mode="iou")


def bev_pool_v3(
    depth: Array | None,
    feat: Array,
    ranks_depth: Array | None,
    ranks_feat: Array,
    ranks_bev: Array,
    bev_feat_shape: Sequence[int],
) -> Array:
    """`bevops.bev_pool`."""
    return bevops.bev_pool(depth, feat, ranks_depth, ranks_feat, ranks_bev, bev_feat_shape)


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
    """`bevops.bev_pool`. The intervals only repeat what `ranks_bev` says, so they are not read."""
    return bevops.bev_pool(depth, feat, ranks_depth, ranks_feat, ranks_bev, bev_feat_shape)


@cache
def install() -> None:
    """Makes `import mx_driving` give these names. Call it before the model's imports."""
    require_not_imported(__name__, "mx_driving")
    stand_in("mx_driving", __all__=__all__, **{name: globals()[name] for name in __all__})
