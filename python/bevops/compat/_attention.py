"""Deformable attention in place of the versions that are written with `grid_sample`."""

import torch
from torch import Tensor

import bevops
from bevops.compat._types import under_autocast, widened, without_autocast


def attend_like_grid_sample(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    """Autocast runs `grid_sample` in float32, and the weights can widen its samples further."""
    if under_autocast(value):
        value = widened(value)
    if value.is_floating_point():
        value = value.to(torch.promote_types(value.dtype, weights.dtype))
    return without_autocast(bevops.ms_deform_attn, value, shapes, starts, locations, weights)
