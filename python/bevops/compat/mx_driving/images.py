"""mx_driving's operators on images and volumes."""

from typing import Any

import torch
from torch import Tensor

import bevops
from bevops.compat import mmcv
from bevops.compat._errors import own_errors
from bevops.compat._types import under_autocast, widened
from bevops.compat.mx_driving.arrays import multi_scale_deformable_attn
from bevops.ops._lists import PerAxis
from bevops.ops.sampling.grid_sample import Mode, PaddingMode


@own_errors(input="x", deform_groups="deformable_groups")
def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    deformable_groups: int = 1,
    bias: bool = False,
    im2col_step: int = 32,
) -> Tensor:
    """`bevops.deform_conv2d` with neither mask nor bias."""
    options: Any = stride, padding, dilation, groups, deformable_groups
    return mmcv.deform_conv2d(x, offset, weight, *options)


@own_errors(input="x", deform_groups="deformable_groups")
def modulated_deform_conv2d(
    x: Tensor,
    offset: Tensor,
    mask: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: PerAxis = 1,
    padding: PerAxis = 0,
    dilation: PerAxis = 1,
    groups: int = 1,
    deformable_groups: int = 1,
) -> Tensor:
    """`bevops.deform_conv2d`, in float32 under autocast."""
    if under_autocast(x):
        offset = widened(offset)  # The result has its type.
    options: Any = stride, padding, dilation, groups, deformable_groups
    return mmcv.modulated_deform_conv2d(x, offset, mask, weight, bias, *options)


class DeformConv2dFunction:
    """Called through `apply`, like an autograd function. The operator has its own derivative."""

    apply = staticmethod(deform_conv2d)


class ModulatedDeformConv2dFunction:
    apply = staticmethod(modulated_deform_conv2d)


class MultiScaleDeformableAttnFunction:
    apply = staticmethod(multi_scale_deformable_attn)


@own_errors(input="features", mode="interpolation", padding_mode="padding")
def grid_sampler3d_v1(
    features: Tensor,
    grid: Tensor,
    interpolation: Mode = "bilinear",
    padding: PaddingMode = "zeros",
    align: bool = True,
) -> Tensor:
    """`bevops.grid_sample` of `[N,C,D,H,W]`."""
    return bevops.grid_sample(features, grid, interpolation, padding, align)


@own_errors(input="feature_map", boxes="rois", output_size="the pooled size")
def roi_align_rotated(
    feature_map: Tensor,
    rois: Tensor,
    spatial_scale: float,
    sampling_ratio: int,
    pooled_height: int,
    pooled_width: int,
    aligned: bool = True,
    clockwise: bool = False,
) -> Tensor:
    """`bevops.roi_align_rotated`."""
    options = (pooled_height, pooled_width), spatial_scale, sampling_ratio, aligned
    return bevops.roi_align_rotated(feature_map, rois.detach(), *options, clockwise=clockwise)


@own_errors()
def npu_max_pool2d(x: Tensor, kernel_size: PerAxis, stride: PerAxis, padding: PerAxis) -> Tensor:
    window: Any = kernel_size, stride, padding
    return torch.max_pool2d(x, *window)
