"""The operators as Huawei's `mx_driving` names them. docs/migration.md lists the differences."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import bevops
from bevops._arrays import Array, Metadata, is_tensor
from bevops.attention import geometric_kernel_attention
from bevops.cameras import deformable_aggregation
from bevops.cameras import ms_deform_attn as multi_scale_deformable_attn
from bevops.compat._modules import require_not_imported, stand_in
from bevops.sampling import grid_sample as grid_sampler2d_v2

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


def boxes_overlap_bev(boxes_a: Array, boxes_b: Array) -> Array:
    """The common area of 5-column corner boxes, or of 7-column centre boxes."""
    if getattr(boxes_a, "shape", ())[-1:] == (5,):
        return bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyxyr", clockwise=False)
    return bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyzwhdr")


def boxes_iou_bev(boxes_a: Array, boxes_b: Array) -> Array:
    """The IoU, seen from above, of 7-column centre boxes."""
    return bevops.boxes_overlap_bev(boxes_a, boxes_b, format="xyzwhdr", mode="iou")


def _pool_points(feat: Any, coords: Any, shape: Sequence[int]) -> Any:
    sizes = [list(getattr(array, "shape", ())) for array in (feat, coords)]
    if len(shape) != 5 or len(sizes[0]) != 2 or sizes[1] != [sizes[0][0], 4]:
        raise ValueError(
            "bev_pool_v3: without ranks_feat, expected feat [N,C], ranks_bev [N,4] and "
            f"bev_feat_shape (B,Z,Y,X,C), got {sizes[0]}, {sizes[1]} and {shape!r}"
        )
    library = import_module("torch" if is_tensor(feat) else "numpy")
    batch, layers, height, width, channels = shape
    y, x, z, scene = coords.T
    cells = ((scene * layers + z) * height + y) * width + x
    # A coordinate out of range would name another cell. As -1, bev_pool refuses it.
    inside = (coords >= 0).all(1) & (y < height) & (x < width) & (z < layers) & (scene < batch)
    cells = library.where(inside, cells, -1)
    rows = library.ones_like(cells).cumsum(0) - 1
    # The features have no batch axis, so the scenes are stacked along z.
    stacked = (1, batch * layers, height, width, channels)
    grid = bevops.bev_pool(None, feat[None, None, None], None, rows, cells, stacked)
    grid = grid.reshape(channels, batch, layers, height, width).swapaxes(0, 1)
    return grid.contiguous() if is_tensor(grid) else library.ascontiguousarray(grid)


def bev_pool_v3(
    depth: Array | None,
    feat: Array,
    ranks_depth: Array | None,
    ranks_feat: Array | None,
    ranks_bev: Array,
    bev_feat_shape: Sequence[int],
) -> Array:
    """`bevops.bev_pool`.

    With neither `depth` nor `ranks_feat`, it sums `feat [N,C]` at `ranks_bev [N,4]`, whose rows are
    (y, x, z, scene).
    """
    if ranks_feat is None:
        if depth is not None:
            raise ValueError("bev_pool_v3: depth needs ranks_feat, got None")
        grid: Array = _pool_points(feat, ranks_bev, bev_feat_shape)
        return grid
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
