"""The attention and pooling of the camera models."""

import pytest
import torch

from tests.support.arrays import assert_close
from tests.support.operator_cases import CASES


def expected_with_gradients(operator, differentiable):
    inputs = CASES[operator].inputs("cpu")
    leaves = [inputs[place].requires_grad_() for place in differentiable]
    result = CASES[operator].expected(*inputs)
    grad = torch.randn_like(result)
    gradients = torch.autograd.grad(result, leaves, grad)
    return inputs, result, grad.float(), gradients


def assert_all_close(actual, expected):
    for a, e in zip(actual, expected, strict=True):
        assert_close(a, e)
        assert not a.requires_grad


@pytest.mark.parametrize(
    ("name", "prefix", "operator", "differentiable"),
    [
        ("MultiScaleDeformableAttention", "ms_deform_attn", "ms_deform_attn", (0, 3, 4)),
        (
            "GeometricKernelAttention",
            "geometric_kernel_attn_cuda",
            "geometric_kernel_attention",
            (0, 4),
        ),
    ],
)
def test_attention(device, kernels, name, prefix, operator, differentiable):
    inputs, result, grad, gradients = expected_with_gradients(operator, differentiable)
    module = kernels(name)
    with torch.autocast(device.type, torch.bfloat16):
        actual = getattr(module, f"{prefix}_forward")(*inputs, 64)
    assert actual.dtype == torch.float32
    assert_all_close([actual], [result])
    assert_all_close(getattr(module, f"{prefix}_backward")(*inputs, grad, 64), gradients)


def test_sparse4d(kernels):
    module = kernels("projects.mmdet3d_plugin.ops.deformable_aggregation_ext")
    inputs, result, grad, gradients = expected_with_gradients("deformable_aggregation", (0, 3, 4))
    assert_close(module.deformable_aggregation_forward(*inputs), result)
    rooms = [torch.zeros(each.shape) for each in gradients]
    module.deformable_aggregation_backward(*inputs, grad, *rooms)
    assert_all_close(rooms, gradients)


def test_bevdet_grids_are_channels_last(kernels):
    module = kernels("mmdet3d.ops.bev_pool_v2.bev_pool_v2_ext")
    (depth, feat, *ranks), result, grad, gradients = expected_with_gradients("bev_pool", (0, 1))
    out = torch.zeros(CASES["bev_pool"].options["shape"])
    module.bev_pool_v2_forward(depth, feat, out, *ranks, None, None)
    assert_close(out, result.movedim(1, -1))
    rooms = [torch.zeros(each.shape) for each in gradients]
    module.bev_pool_v2_backward(grad.movedim(1, -1), *rooms, depth, feat, *ranks, None, None)
    assert_all_close(rooms, gradients)


def test_bevfusion_pools_points(kernels):
    module = kernels("projects.BEVFusion.bevfusion.ops.bev_pool.bev_pool_ext")
    features, grid = torch.randn(90, 6, requires_grad=True), (2, 3, 4, torch.tensor(5))
    scene, d, h, w = (torch.randint(int(size), (90,)) for size in grid)
    expected = torch.zeros(*grid, 6).index_put((scene, d, h, w), features, accumulate=True)
    coords = torch.stack([h, w, d, scene], 1).int()
    assert_close(module.bev_pool_forward(features, coords, None, None, *grid), expected)
    grad = torch.randn_like(expected)
    actual = module.bev_pool_backward(grad, coords, None, None, *grid)
    assert_all_close([actual], torch.autograd.grad(expected, features, grad))
    with pytest.raises(ValueError, match=r"^bev_pool_ext\.bev_pool_forward: "):
        module.bev_pool_forward(features.detach(), coords, None, None, 2, 3, 4, 4)
