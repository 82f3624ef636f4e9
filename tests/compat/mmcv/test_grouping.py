"""mmcv's gathers of point features, against plain indexing."""

import pytest
import torch
from bevops.compat import mmcv as ops
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import on
from tests.support.arrays import assert_close


def test_gathers_and_their_gradients(device):
    floats = features, weight = torch.randn(2, 4, 9), torch.rand(2, 5, 3)
    features.requires_grad_(), weight.requires_grad_()
    indices = torch.randint(9, (2, 5, 3), dtype=torch.int32)
    groups = torch.stack([scene[:, rows] for scene, rows in zip(features, indices, strict=True)])
    inputs = on(device, features, indices, weight)
    for actual, expected in (
        (ops.grouping_operation(*inputs[:2]), groups),
        (ops.gather_points(inputs[0], inputs[1][..., 1]), groups[..., 1]),
        (ops.three_interpolate(*inputs), torch.einsum("bcms,bms->bcm", groups, weight)),
    ):
        assert actual.is_contiguous()
        assert_close(actual, expected)
        found, wanted = (
            torch.autograd.grad(
                each.square().sum(), floats, retain_graph=True, materialize_grads=True
            )
            for each in (actual, expected)
        )
        assert_same(found, wanted)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_gathers_sum_half_gradients_in_float32(device, dtype):
    features = torch.ones(1, 1, 1, dtype=dtype, device=device, requires_grad=True)
    indices = torch.zeros(1, 1000, 3, dtype=torch.int32, device=device)
    counts = on(device, torch.tensor([1]), torch.tensor([1000]))
    for result in (
        ops.gather_points(features, indices.flatten(1)),
        ops.grouping_operation(features, indices),
        ops.grouping_operation(features[0], indices[0], *counts),
        ops.three_interpolate(features, indices, torch.ones_like(indices, dtype=dtype)),
    ):
        assert result.dtype == dtype
        (gradient,) = torch.autograd.grad(result, features, torch.ones_like(result))
        assert gradient.item() == torch.tensor(3000, dtype=dtype).item()


def test_three_interpolate_multiplies_halves_in_float32(device):
    features, weight = torch.tensor([[[6e4, -6e4, 1]]]).half(), torch.full((1, 1, 3), 2).half()
    indices = torch.arange(3).view(1, 1, 3)
    assert ops.three_interpolate(*on(device, features, indices, weight)).item() == 2
