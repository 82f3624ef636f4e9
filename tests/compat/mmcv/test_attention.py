"""mmcv's deformable attention, against a plain oracle."""

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels

from tests.compat.mmcv.common import assert_exactly, on
from tests.support import oracles
from tests.support.arrays import assert_close


def test_deformable_attention_takes_any_batch(device):
    levels = torch.tensor([[4, 5], [2, 3]]), torch.tensor([0, 20])
    floats = torch.randn(3, 26, 2, 5), torch.rand(3, 7, 2, 2, 4, 2), torch.rand(3, 7, 2, 2, 4)
    value, locations, weights = (each.requires_grad_() for each in floats)
    expected = oracles.ms_deform_attn(value, *levels, locations, weights)
    gradients = torch.autograd.grad(expected, floats, expected)
    inputs = on(device, value, *levels, locations, weights)

    output = ops.MultiScaleDeformableAttnFunction.apply(*inputs, 2)
    assert_close(output, expected)
    assert_close(ops.multi_scale_deformable_attn_pytorch(*inputs[:2], *inputs[3:]), expected)
    rooms = on(device, *map(torch.zeros_like, floats))
    with torch.no_grad():
        assert_close(kernels.ms_deform_attn_forward(*inputs, im2col_step=2), expected)
        kernels.ms_deform_attn_backward(*inputs, output, *rooms, im2col_step=2)
    for found in (rooms, torch.autograd.grad(output, floats, output)):
        for actual, wanted in zip(found, gradients, strict=True):
            assert_close(actual, wanted)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_deformable_attention_has_the_types_of_mmcv_under_autocast(device, half):
    value = torch.full((1, 1, 1, 1), 1e5, device=device)
    shapes, starts = on(device, torch.tensor([[1, 1]]), torch.tensor([0]))
    samples = on(device, torch.full((1, 1, 1, 1, 1, 2), 0.5), torch.ones(1, 1, 1, 1, 1))
    halves = [each.to(half) for each in (value / 1e5, *samples)]
    with torch.autocast(device.type, half):
        for result in (
            ops.multi_scale_deformable_attn_pytorch(value, shapes, *samples),
            ops.MultiScaleDeformableAttnFunction.apply(value, shapes, starts, *samples, 1),
            kernels.ms_deform_attn_forward(value, shapes, starts, *samples, 1),
        ):
            assert_exactly(result, value[0])
        plain = ops.multi_scale_deformable_attn_pytorch(halves[0], shapes, *halves[1:])
        compiled = ops.MultiScaleDeformableAttnFunction.apply(
            halves[0], shapes, starts, *samples, 1
        )
    assert (plain.dtype, compiled.dtype) == (torch.float32, half)
