"""mmcv's gathers of point features, against plain indexing."""

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import assert_same_with_gradients, leaves, on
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


def test_gather_kernels(device):
    features, weight = leaves((2, 4, 9), (2, 5, 3))
    indices = torch.randint(9, (2, 5, 3), dtype=torch.int32)
    groups = torch.stack([scene[:, rows] for scene, rows in zip(features, indices, strict=True)])
    for name, others, expected, sizes in (
        ("gather_points", [indices[..., 0]], groups[..., 0], (2, 4, 9, 5)),
        ("group_points", [indices], groups, (2, 4, 9, 5, 3)),
        ("three_interpolate", [indices, weight], (groups * weight[:, None]).sum(3), (2, 4, 9, 5)),
    ):
        output, room = on(device, torch.zeros_like(expected), torch.zeros_like(features))
        getattr(kernels, f"{name}_forward")(*on(device, features, *others), output, *sizes)
        getattr(kernels, f"{name}_backward")(output, *on(device, *others), room, *sizes)
        (gradient,) = torch.autograd.grad(expected, features, expected, retain_graph=True)
        assert_same((output, room), (expected, gradient), check_device=False)


def test_stacked_grouping_kernels(device):
    (features,), indices = leaves((9, 4)), torch.randint(4, (3, 2), dtype=torch.int32)
    expected = features[indices + torch.tensor([[0], [5], [5]])].mT
    indices, sizes, counts = on(device, indices, torch.tensor([5, 4]), torch.tensor([1, 2]))
    output, room = on(device, torch.zeros_like(expected), torch.zeros_like(features))
    inputs = features.to(device), sizes, indices, counts
    kernels.stack_group_points_forward(*inputs, output, 2, 4, 3, 2)
    kernels.stack_group_points_backward(output, indices, counts, sizes, room, 2, 4, 3, 9, 2)
    (gradient,) = torch.autograd.grad(expected, features, expected)
    assert_same((output, room), (expected, gradient), check_device=False)


def test_assign_score_withk(device):
    floats = scores, points, centres = leaves((2, 3, 4, 5), (2, 7, 5, 6), (2, 7, 5, 6))
    indices = torch.randint(7, (2, 3, 4))
    indices[0, 1, 2], indices[1, 2, 3] = 7, -1
    expected = scores.new_zeros(2, 6, 3, 4)
    for b, q, k in ((indices >= 0) & (indices < 7)).nonzero().tolist():
        difference = points[b, indices[b, q, k]] - centres[b, indices[b, q, 0]]
        expected[b, :, q, k] = scores[b, q, k] @ difference
    actual = ops.assign_score_withk(*on(device, *floats, indices))
    gradients = assert_same_with_gradients(actual, expected, floats)

    inputs, sizes = on(device, points, centres, scores, indices), (2, 7, 3, 5, 4, 6, 0)
    output, *rooms = on(device, *map(torch.zeros_like, (expected, *floats)))
    kernels.assign_score_withk_forward(*inputs, output, *sizes)
    kernels.assign_score_withk_backward(output, *inputs, *rooms[1:], rooms[0], *sizes)
    assert_same([output, *rooms], [expected, *gradients], check_device=False)
