"""The core operators as Huawei's `mx_driving` names them. docs/pytorch.md lists the differences."""

from typing import Any

import bevops
from bevops._call import Array, Metadata, is_tensor
from bevops.attention import geometric_kernel_attention
from bevops.sampling import Mode, PaddingMode

__all__ = [
    "boxes_iou_bev",
    "boxes_overlap_bev",
    "geometric_kernel_attention",
    "grid_sampler2d_v2",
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
