"""Deformable DETR's module. `im2col_step` is ignored, so any batch size works."""

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import Kernels


def _attend(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor, step: int
) -> Tensor:
    return bevops.ms_deform_attn(value, shapes, starts, locations, weights)


def _attend_backward(
    value: Tensor,
    shapes: Tensor,
    starts: Tensor,
    locations: Tensor,
    weights: Tensor,
    grad: Tensor,
    step: int,
) -> list[Tensor]:
    return list(bevops.ms_deform_attn_backward(grad, value, shapes, starts, locations, weights))


MultiScaleDeformableAttention: Kernels = {
    "ms_deform_attn_forward": _attend,
    "ms_deform_attn_backward": _attend_backward,
}
