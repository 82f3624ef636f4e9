import math

import bevops
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, assert_same, channel_counts, layouts, seeds


@given(
    seeds,
    st.sampled_from([0, 1, 30, 400]),
    channel_counts | st.sampled_from([0, 12, 300]),
    st.sampled_from([3, 4]),
    st.sampled_from(
        [(torch.int32, 1), (torch.int64, 1), (torch.int32, 2**29 + 1), (torch.int64, 2**61 + 1)]
    ),
    st.sampled_from(["max", "sum", "mean"]),
    st.sampled_from(FLOATS),
    layouts,
)
def test_reduce_and_its_gradient_match_a_plain_loop(
    backend, seed, count, channels, columns, spacing, reduce, dtype, layout
):
    torch.manual_seed(seed)
    index_type, step = spacing
    coords = torch.randint(0, 3, (count, columns), dtype=index_type) * step
    coords[torch.rand(coords.shape) < 0.05] = -2
    exact = torch.randint(-3, 4, (count, channels)).double().requires_grad_()
    expected = oracles.voxel_reduce(exact, coords, reduce, return_inverse=True)
    features = layout(exact.detach().to(backend, dtype)).requires_grad_()
    actual = bevops.voxel_reduce(features, layout(coords.to(backend)), reduce, return_inverse=True)
    assert_close(actual[0], expected[0])
    assert_same(actual[1:], expected[1:])

    grad = torch.randint(1, 9, expected[0].shape).double()
    actual[0].backward(layout(grad.to(backend, dtype)))
    expected[0].backward(grad)
    assert_close(features.grad, exact.grad)


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("channels", [3, 40])
def test_a_crowded_voxel_does_not_drift(backend, reduce, channels):
    sizes = torch.tensor([3, 120_000, 1, 129, 2])
    coords = torch.arange(5).repeat_interleave(sizes)[torch.randperm(int(sizes.sum()))]
    corner = torch.tensor([4000.0, 2300, 0]).repeat(channels)[:channels]
    features = corner + torch.rand(len(coords), channels) / 2
    expected = torch.zeros(5, channels).double().index_add(0, coords, features.double())
    expected /= sizes[:, None] if reduce == "mean" else 1
    actual, _ = bevops.voxel_reduce(
        features.to(backend), coords[:, None].expand(-1, 3).to(backend), reduce
    )
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=5e-7, atol=0)


def test_a_crowded_voxel_may_be_infinite_or_have_a_sum_that_is(backend):
    features = torch.tensor([1, 1e36], device=backend).repeat(5000, 1)
    features[7, 0] = math.inf
    coords = torch.zeros(5000, 3, dtype=torch.int32, device=backend)
    assert bevops.voxel_reduce(features, coords, "sum")[0].tolist() == [[math.inf, math.inf]]


def test_non_finite_features_stay_in_their_voxel(backend):
    values = [1, math.nan, math.nan, 9, -math.inf, -math.inf, math.inf, 2]
    features = torch.tensor(values, device=backend)[:, None].requires_grad_()
    coords = torch.tensor([0, 0, 0, 0, 1, 1, -1, 2], device=backend)[:, None].expand(-1, 3)
    highest, _ = bevops.voxel_reduce(features, coords)
    assert_same([highest.detach()[:, 0]], [torch.tensor([math.nan, -math.inf, 2])])
    highest.backward(torch.tensor([[math.inf], [2], [3]], device=backend))
    assert features.grad[:, 0].tolist() == [0, math.inf, 0, 0, 2, 0, 0, 3]


@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_second_derivatives(device, reduce):
    features = torch.randn(9, 2, dtype=torch.float64, device=device, requires_grad=True)
    coords = torch.tensor([0, 1, -1] * 3, device=device)[:, None].expand(-1, 3)
    assert torch.autograd.gradgradcheck(
        lambda t: bevops.voxel_reduce(t, coords, reduce)[0], features
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_the_second_derivative_of_a_crowded_voxel_does_not_drift(device, dtype, reduce):
    count = 200_000
    features = torch.zeros(count, 1, dtype=dtype, device=device, requires_grad=True)
    coords = torch.zeros(count, 3, dtype=torch.int32, device=device)
    total, _ = bevops.voxel_reduce(features, coords, reduce)
    grad = torch.ones_like(total, requires_grad=True)
    (first,) = torch.autograd.grad(total, features, grad, create_graph=True)
    direction = torch.full_like(first, 0.3)
    (second,) = torch.autograd.grad(first, grad, direction)
    assert_close(second, direction[:1].cpu().double() * (count if reduce == "sum" else 1))


def test_a_point_below_the_maximum_adds_nothing_to_the_second_derivative(device):
    features = torch.tensor([[1.0], [2]], device=device, requires_grad=True)
    highest, _ = bevops.voxel_reduce(features, torch.zeros(2, 3, dtype=torch.int32, device=device))
    grad = torch.ones_like(highest, requires_grad=True)
    (first,) = torch.autograd.grad(highest, features, grad, create_graph=True)
    (second,) = torch.autograd.grad(first, grad, first.new_tensor([[torch.inf], [3]]))
    assert second.item() == 3
