"""mmcv's deformable attention."""

import torch
from torch import Tensor

import bevops
from bevops.compat._offsets import offsets_of

__all__ = ["MultiScaleDeformableAttnFunction", "multi_scale_deformable_attn_pytorch"]


class MultiScaleDeformableAttnFunction:
    """Called through `apply`, like an autograd function. The operator has its own derivative."""

    @staticmethod
    def apply(
        value: Tensor,
        value_spatial_shapes: Tensor,
        value_level_start_index: Tensor,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        im2col_step: Tensor | int,
    ) -> Tensor:
        """`bevops.ms_deform_attn`, for any batch size."""
        levels = value_spatial_shapes, value_level_start_index
        return bevops.ms_deform_attn(value, *levels, sampling_locations, attention_weights)


def multi_scale_deformable_attn_pytorch(
    value: Tensor,
    value_spatial_shapes: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
) -> Tensor:
    """`bevops.ms_deform_attn` on consecutive levels. mmcv's layer calls this on the CPU."""
    shapes = torch.as_tensor(value_spatial_shapes)
    starts = offsets_of(shapes.prod(-1))[:-1]
    return bevops.ms_deform_attn(value, shapes, starts, sampling_locations, attention_weights)
