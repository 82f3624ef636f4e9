"""mmcv's deformable attention."""

import torch
from torch import Tensor

import bevops
from bevops.compat._attention import attend_like_grid_sample
from bevops.compat._errors import own_errors
from bevops.compat._offsets import offsets_of
from bevops.compat._originals import or_original
from bevops.compat._types import without_autocast

__all__ = ["MultiScaleDeformableAttnFunction", "multi_scale_deformable_attn_pytorch"]

LEVEL_NAMES = {
    "spatial_shapes": "value_spatial_shapes",
    "level_start_index": "value_level_start_index",
}


class MultiScaleDeformableAttnFunction:
    """Called through `apply`, like an autograd function. The operator has its own derivative."""

    @staticmethod
    @own_errors(**LEVEL_NAMES)
    def apply(
        value: Tensor,
        value_spatial_shapes: Tensor,
        value_level_start_index: Tensor,
        sampling_locations: Tensor,
        attention_weights: Tensor,
        im2col_step: Tensor | int,
    ) -> Tensor:
        """`bevops.ms_deform_attn`, for any batch size. The result has the value's type."""
        levels = value_spatial_shapes, value_level_start_index
        return without_autocast(
            bevops.ms_deform_attn, value, *levels, sampling_locations, attention_weights
        )


@or_original()
@own_errors(spatial_shapes="value_spatial_shapes", level_start_index="their running sum")
def multi_scale_deformable_attn_pytorch(
    value: Tensor,
    value_spatial_shapes: Tensor,
    sampling_locations: Tensor,
    attention_weights: Tensor,
) -> Tensor:
    """`bevops.ms_deform_attn` on consecutive levels. mmcv's layer calls this on the CPU."""
    shapes = torch.as_tensor(value_spatial_shapes)
    if shapes.ndim != 2:
        raise ValueError(
            "multi_scale_deformable_attn_pytorch: value_spatial_shapes must have shape [L,2], "
            f"got {list(shapes.shape)}"
        )
    starts = offsets_of(shapes.prod(-1))[:-1]
    return attend_like_grid_sample(value, shapes, starts, sampling_locations, attention_weights)
