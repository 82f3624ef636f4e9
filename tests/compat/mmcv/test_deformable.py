"""mmcv's deformable convolutions against `grid_sample`, and against plain ones."""

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.nn.functional import conv2d, grid_sample
from torch.testing import assert_close

from tests.compat.mmcv.common import assert_same_with_gradients, leaves, on

SIZES = (2, 1), (1, 0), (1, 2)  # stride, padding, dilation
NOTHING = torch.zeros(0)


def reference(input, offset, weight, bias, stride, padding, dilation, mask=None):
    """Samples the columns, and multiplies them by a convolution of size 1."""
    (batch, channels, *size), kernel = input.shape, weight.shape[2:]
    y, x = (
        torch.arange(taps)[:, None] * spacing + torch.arange(count) * step - border
        for taps, spacing, count, step, border in zip(
            kernel, dilation, offset.shape[2:], stride, padding, strict=True
        )
    )
    dy, dx = offset.reshape(-1, *kernel, 2, *offset.shape[2:]).unbind(3)
    xy = torch.stack([dx + x[None, :, None], dy + y[:, None, :, None]], -1).flatten(1, 3)
    grid = 2 * xy / (torch.tensor(size[::-1]) - 1) - 1
    columns = grid_sample(input.reshape(len(grid), -1, *size), grid, align_corners=True)
    if mask is not None:
        columns = columns * mask.reshape(len(grid), 1, *columns.shape[2:])
    columns, groups = columns.view(batch, -1, *offset.shape[2:]), channels // weight.shape[1]
    return conv2d(columns, weight.flatten(1)[..., None, None], bias, groups=groups)


@pytest.fixture
def tensors(device):
    """Input, offset, mask, weight and bias, with 2 groups and 3 groups of offsets."""
    return leaves((3, 6, 7, 8), (3, 36, 4, 6), (3, 18, 4, 6), (4, 3, 3, 2), (4,))


def test_deform_conv2d(device, tensors):
    floats = input, offset, weight = tensors[0], tensors[1], tensors[3]
    expected = reference(input, offset, weight, None, *SIZES)
    actual = ops.deform_conv2d(*on(device, *floats), *SIZES, 2, 3, False, 2)
    gradients = assert_same_with_gradients(actual, expected, floats)

    input, offset, weight, grad = on(device, *floats, expected.detach())
    output, *rooms = (torch.zeros_like(each) for each in (grad, input, offset, weight))
    sizes = 2, 3, 1, 2, 0, 1, 2, 1, 2, 3
    kernels.deform_conv_forward(input, weight, offset, output, NOTHING, NOTHING, *sizes, 3)
    kernels.deform_conv_backward_input(input, offset, grad, *rooms[:2], weight, NOTHING, *sizes, 3)
    for _ in range(2):
        arguments = input, offset, grad, rooms[2], NOTHING, NOTHING, *sizes
        kernels.deform_conv_backward_parameters(*arguments, 0.5, 3)
    assert_close([output, *rooms], [expected, *gradients], check_device=False)


def test_modulated_deform_conv2d(device, tensors):
    input, offset, mask, weight, bias = tensors
    expected = reference(input, offset, weight, bias, *SIZES, mask)
    maps = (each.to(device, memory_format=torch.channels_last) for each in tensors[:3])
    actual = ops.modulated_deform_conv2d(*maps, *on(device, weight, bias), *SIZES, 2, 3)
    assert actual.is_contiguous()
    gradients = assert_same_with_gradients(actual, expected, tensors)

    input, offset, mask, weight, bias, grad = on(device, *tensors, expected.detach())
    output, *rooms = (torch.zeros_like(each) for each in (grad, input, offset, mask, weight, bias))
    inputs, sizes = (input, weight, bias, NOTHING, offset, mask), (3, 2, 2, 1, 1, 0, 1, 2, 2, 3)
    kernels.modulated_deform_conv_forward(*inputs, output, NOTHING, *sizes, True)
    in_order = rooms[0], *rooms[3:], *rooms[1:3]
    kernels.modulated_deform_conv_backward(*inputs, NOTHING, *in_order, grad, *sizes, True)
    assert_close([output, *rooms], [expected, *gradients], check_device=False)


@pytest.mark.parametrize(
    ("kind", "share"), [(ops.DeformConv2dPack, 1), (ops.ModulatedDeformConv2dPack, 0.5)]
)
@pytest.mark.parametrize("size", [6, 1])
def test_a_new_layer_is_a_plain_convolution(device, kind, share, size):
    layer = kind(4, 6, 3, padding=1, groups=2, deformable_groups=2).to(device, torch.float64)
    x = torch.randn(33, 4, size, size, dtype=torch.float64, device=device)
    assert_close(layer(x), share * conv2d(x, layer.weight, padding=1, groups=2))
    assert layer.deform_groups == 2


@pytest.mark.parametrize("kind", [ops.DeformConv2dPack, ops.ModulatedDeformConv2dPack])
def test_results_have_the_type_that_autocast_gives_the_offsets(device, kind):
    with torch.autocast(device.type, torch.bfloat16):
        output = kind(2, 2, 3).to(device)(torch.randn(1, 2, 4, 4, device=device))
    assert output.dtype == torch.bfloat16
