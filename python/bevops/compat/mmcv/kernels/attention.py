"""The kernels of deformable attention, which BEVFormer calls itself."""

from torch import Tensor

import bevops
from bevops.compat._errors import own_errors
from bevops.compat.mmcv.attention import LEVEL_NAMES, MultiScaleDeformableAttnFunction

__all__ = ["ms_deform_attn_backward", "ms_deform_attn_forward"]


@own_errors()
def ms_deform_attn_forward(
    value: Tensor,
    value_spatial_shapes: Tensor,
    value_level_start_index: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    im2col_step: int,
) -> Tensor:
    levels = value_spatial_shapes, value_level_start_index
    return MultiScaleDeformableAttnFunction.apply(
        value, *levels, sampling_locations, attention_weights, im2col_step
    )


@own_errors(**LEVEL_NAMES, grad="grad_output")
def ms_deform_attn_backward(
    value: Tensor,
    value_spatial_shapes: Tensor,
    value_level_start_index: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
    grad_output: Tensor,
    grad_value: Tensor,
    grad_sampling_loc: Tensor,
    grad_attn_weight: Tensor,
    im2col_step: int,
) -> None:
    levels = value_spatial_shapes, value_level_start_index
    results = bevops.ms_deform_attn_backward(
        grad_output, value, *levels, sampling_locations, attention_weights
    )
    for room, result in zip(
        (grad_value, grad_sampling_loc, grad_attn_weight), results, strict=True
    ):
        room.copy_(result)
