"""Convolutions, sampling, and the names that fuse PyTorch's operators."""

import math

import pytest
import torch
from bevops.compat import mx_driving
from torch.nn import functional

from tests.compat.mx_driving.common import assert_as_plain
from tests.compat.test_spconv import assert_as_dense, made, scene
from tests.support.arrays import assert_close
from tests.support.operator_cases import CASES


def leaves(*shapes):
    return [torch.randn(shape, requires_grad=True) for shape in shapes]


def test_deformable_convolutions(device, ops):
    """Offsets of one pixel to the right, and a mask of a half, give an ordinary convolution."""
    x, weight, bias = leaves((2, 4, 7, 8), (6, 2, 3, 3), (6,))
    offset = torch.tensor([0.0, 1]).repeat(18).view(1, 36, 1, 1).expand(2, -1, 3, 3)
    mask, options = torch.full((2, 18, 3, 3), 0.5), (2, 0, 1, 2, 2)
    expected = functional.conv2d(x[..., 1:], weight, None, 2, groups=2)
    assert_as_plain(ops.deform_conv2d(x, offset, weight, *options), expected, x, weight)
    with torch.autocast(device.type, torch.bfloat16):
        actual = ops.modulated_deform_conv2d(x, offset.bfloat16(), mask, weight, bias, *options)
    assert_as_plain(actual, expected / 2 + bias[:, None, None], x, weight, bias)
    assert mx_driving.DeformConv2dFunction.apply is mx_driving.deform_conv2d
    assert mx_driving.ModulatedDeformConv2dFunction.apply is mx_driving.modulated_deform_conv2d


def test_attention_as_a_function_class(device):
    inputs = CASES["ms_deform_attn"].inputs(device)
    actual = mx_driving.MultiScaleDeformableAttnFunction.apply(*inputs)
    assert_close(actual, CASES["ms_deform_attn"].expected(*inputs))


def test_volumes_are_sampled_with_aligned_corners(ops):
    inputs = leaves((1, 2, 3, 4, 5), (1, 2, 3, 4, 3))
    expected = functional.grid_sample(*inputs, align_corners=True)
    assert_as_plain(ops.grid_sampler3d_v1(*inputs), expected, *inputs)


@pytest.mark.parametrize(("clockwise", "turns"), [(False, -1), (True, 1)])
def test_a_quarter_turned_region_is_a_turned_crop(ops, clockwise, turns):
    (image,), rois = leaves((1, 2, 9, 9)), torch.tensor([[0, 9, 8, 8, 6, math.pi / 2]])
    expected = image[:, :, 2:6, 3:6].rot90(turns, (2, 3))
    assert_as_plain(
        ops.roi_align_rotated(image, rois, 0.5, 1, 3, 4, True, clockwise), expected, image
    )


@pytest.mark.parametrize(
    ("name", "kernel", "stride", "padding"),
    [("SubMConv3d", 3, 1, 1), ("SparseConv3d", 3, 2, 1), ("SparseConv3d", 1, 2, 0)],
)
def test_sparse_convolutions_equal_dense_ones(device, name, kernel, stride, padding):
    input = scene(device, kind=mx_driving.SparseConvTensor)
    layer = made(getattr(mx_driving, name), device, 3, 5, kernel, stride, padding, mode="spconv")
    assert layer.weight.abs().max() <= (3 * kernel**3) ** -0.5
    weight = layer.weight.permute(4, 3, 0, 1, 2)
    dense = functional.conv3d(input.dense(), weight, layer.bias, stride, padding)
    assert_as_dense(mx_driving.SparseSequential(layer)(input), dense, input.features, layer.weight)
    assert mx_driving.is_sparse_conv(layer)
    assert mx_driving.is_spconv_module(layer)


def test_an_inverse_undoes_the_latest_layer_with_its_key(device):
    input = scene(device, kind=mx_driving.SparseConvTensor)
    made(mx_driving.SparseConv3d, device, 3, 4, 3, 1, indice_key="a")(input)
    middle = made(mx_driving.SparseConv3d, device, 3, 4, 3, 2, indice_key="a")(input)
    layer = made(mx_driving.SparseInverseConv3d, device, 4, 5, 3, 2, indice_key="a")
    weight = layer.weight.permute(3, 4, 0, 1, 2)
    dense = functional.conv_transpose3d(middle.dense(), weight, layer.bias, 2, 0, (0, 1, 1))
    assert_as_dense(layer(middle), dense, input.features, layer.weight)


def test_fused_operators(ops):
    x, y, bias, columns = leaves((2, 3, 4, 4), (2, 1, 4, 4), (3,), (2, 1, 4, 1))
    assert_as_plain(ops.hypot(x, y), (x * x + y * y).sqrt(), x, y)
    assert_as_plain(ops.npu_add_relu(x, y), (x + y).clamp(min=0), x, y)
    biased = x + bias[:, None, None]
    assert_as_plain(
        ops.npu_fused_bias_leaky_relu(x, bias, 0.1, 2), 2 * biased.maximum(biased / 10), x, bias
    )
    assert_as_plain(ops.npu_batch_matmul(x, columns), (x * columns.mT).sum(3, True), x, columns)
    assert_as_plain(ops.npu_index_select(x, 1, torch.tensor([2, 2, 0]).int()), x[:, [2, 2, 0]], x)
    assert_as_plain(ops.npu_max_pool2d(x, 2, 2, 0), x.view(2, 3, 2, 2, 2, 2).amax((3, 5)), x)


def test_focal_loss(ops):
    (logit,), target = leaves((4, 3)), torch.tensor([0, 3, 2, 1])
    positive, p = functional.one_hot(target)[:, :3].bool(), logit.sigmoid()
    losses = torch.where(positive, -0.25 * (1 - p) ** 2 * p.log(), -0.75 * p**2 * (1 - p).log())
    assert_as_plain(ops.sigmoid_focal_loss(logit, target), losses.sum() / 4, logit)


def test_short_and_backward_steps_keep_the_heading(ops):
    path = torch.tensor([[1.05, 1], [1.05, 2], [1.1, 2], [0, 0], [1, 1]])[None, None]
    headings = ops.cal_anchors_heading(path, torch.ones(1, 2))
    assert_close(headings[0, 0], torch.tensor([0, 2, 2, 2, 1]) * math.pi / 4)
    assert_close(ops.cal_anchors_heading(path[:, :, 4:]), torch.tensor([[[math.pi / 4]]]))


def test_quantisation(device, ops):
    values, limit = torch.tensor([[-9, -0.9, 3.1, 9]] * 2), torch.tensor([6.0])
    assert ops.npu_fake_tensor_quant(values, limit, 3)[0].tolist() == [-6, 0, 4, 6]
    assert ops.npu_fake_tensor_quant(values, limit, 2, True, False)[0].tolist() == [-8, 0, 4, 6]
    by_row = ops.npu_fake_tensor_quant_with_axis(values, torch.tensor([3.0, 0]), 0, 3)
    assert by_row.tolist() == [[-3, -1, 3, 3], [0] * 4]
    values = values.to(device)
    assert ops.npu_fake_tensor_quant_inplace(values, limit, 3) is values
    assert values[0].tolist() == [-6, 0, 4, 6]
