"""The kernels of deformable convolution. Gradients of the weight and the bias are added."""

from typing import Any

from torch import Tensor

import bevops
from bevops.compat.extensions.calls import fill, fill_each
from bevops.compat.mmcv.deformable import deform_conv2d, modulated_deform_conv2d
from bevops.compat.mmcv.kernels.calling import gradients, kernel

__all__ = [
    "deform_conv_backward_input",
    "deform_conv_backward_parameters",
    "deform_conv_forward",
    "modulated_deform_conv_backward",
    "modulated_deform_conv_forward",
]


@kernel
def deform_conv_forward(
    input: Tensor, weight: Tensor, offset: Tensor, output: Tensor, columns: Tensor, ones: Tensor,
    kW: int, kH: int, dW: int, dH: int, padW: int, padH: int, dilationW: int, dilationH: int,
    group: int, deformable_group: int, im2col_step: int,
) -> None:  # fmt: skip
    options = (dH, dW), (padH, padW), (dilationH, dilationW), group, deformable_group
    fill(output, deform_conv2d(input, offset, weight, *options))


@kernel
def deform_conv_backward_input(
    input: Tensor, offset: Tensor, gradOutput: Tensor, gradInput: Tensor, gradOffset: Tensor,
    weight: Tensor, columns: Tensor,
    kW: int, kH: int, dW: int, dH: int, padW: int, padH: int, dilationW: int, dilationH: int,
    group: int, deformable_group: int, im2col_step: int,
) -> None:  # fmt: skip
    options = (dH, dW), (padH, padW), (dilationH, dilationW)
    inputs = gradOutput, input, offset, weight, None
    found: Any = bevops.deform_conv2d_backward(*inputs, *options, weight_grad=False)
    fill_each((gradInput, gradOffset), found[:2])


@kernel
def deform_conv_backward_parameters(
    input: Tensor, offset: Tensor, gradOutput: Tensor, gradWeight: Tensor,
    columns: Tensor, ones: Tensor,
    kW: int, kH: int, dW: int, dH: int, padW: int, padH: int, dilationW: int, dilationH: int,
    group: int, deformable_group: int, scale: float, im2col_step: int,
) -> None:  # fmt: skip
    options = (dH, dW), (padH, padW), (dilationH, dilationW)
    # Only the weight's shape matters to its own gradient.
    inputs = gradOutput, input, offset, gradWeight, None
    found: Any = bevops.deform_conv2d_backward(
        *inputs, *options, input_grad=False, offset_grad=False
    )
    gradWeight.add_(found[2], alpha=scale)


@kernel
def modulated_deform_conv_forward(
    input: Tensor, weight: Tensor, bias: Tensor, ones: Tensor, offset: Tensor, mask: Tensor,
    output: Tensor, columns: Tensor,
    kernel_h: int, kernel_w: int, stride_h: int, stride_w: int, pad_h: int, pad_w: int,
    dilation_h: int, dilation_w: int, group: int, deformable_group: int, with_bias: bool,
) -> None:  # fmt: skip
    sizes = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)
    tensors = input, offset, mask, weight, bias if with_bias else None
    fill(output, modulated_deform_conv2d(*tensors, *sizes, group, deformable_group))


@kernel
def modulated_deform_conv_backward(
    input: Tensor, weight: Tensor, bias: Tensor, ones: Tensor, offset: Tensor, mask: Tensor,
    columns: Tensor, grad_input: Tensor, grad_weight: Tensor, grad_bias: Tensor,
    grad_offset: Tensor, grad_mask: Tensor, grad_output: Tensor,
    kernel_h: int, kernel_w: int, stride_h: int, stride_w: int, pad_h: int, pad_w: int,
    dilation_h: int, dilation_w: int, group: int, deformable_group: int, with_bias: bool,
) -> None:  # fmt: skip
    sizes = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)

    def convolve(input: Tensor, offset: Tensor, mask: Tensor, weight: Tensor) -> Tensor:
        tensors = input, offset, mask, weight, None
        return modulated_deform_conv2d(*tensors, *sizes, group, deformable_group)

    *maps, of_weight = gradients(convolve, grad_output, input, offset, mask, weight)
    fill_each((grad_input, grad_offset, grad_mask), maps)
    grad_weight.add_(of_weight)
    if with_bias:
        grad_bias.add_(grad_output.sum((0, 2, 3)))
