import bevops
import numpy as np
import pytest
import torch
from bevops.compat.mx_driving import bev_pool_v3
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, channel_counts, layouts, seeds
from tests.support.operator_cases import CASES


@given(seeds, channel_counts, st.sampled_from(FLOATS), layouts, st.booleans(), st.booleans())
def test_matches_the_oracle(backend, seed, channels, dtype, layout, weighted, in_order):
    torch.manual_seed(seed)
    batch, cameras, layers = torch.randint(1, 4, (3,)).tolist()
    bins, height, width, y, x = torch.randint(1, 20, (5,)).tolist()
    depth = torch.rand(batch, cameras, bins, height, width).to(dtype)
    features = torch.randn(batch, cameras, height, width, channels).to(dtype)
    limits = (depth.numel(), features.numel() // channels, batch * layers * y * x)
    ranks = [torch.randint(limit, (seed % 3000,)) for limit in limits]
    shape = (batch, layers, y, x, channels)
    grad = torch.randn(shape).movedim(4, 1).to(dtype)

    def run(function, convert, ranks, **options):
        leaves = [convert(t).requires_grad_() for t in (depth, features)]
        output = function(leaves[0] if weighted else None, leaves[1], *ranks, shape, **options)
        return output, *torch.autograd.grad(output, leaves[not weighted :], convert(grad))

    expected = run(oracles.bev_pool, lambda t: t.detach().double(), ranks)
    ranks = [
        layout(each.to(backend)) for each in (bevops.sort_bev_ranks(*ranks) if in_order else ranks)
    ]
    actual = run(bevops.bev_pool, lambda t: layout(t.to(backend)), ranks, sorted=in_order)
    assert actual[0].is_contiguous()
    for a, e in zip(actual, expected, strict=True):
        assert_close(a, e)


def test_sorting_once_changes_no_bit(device):
    case = CASES["bev_pool"]
    depth, features, *ranks = case.inputs(device, 5000)
    prepared = bevops.sort_bev_ranks(*ranks)
    assert torch.equal(case(depth, features, *prepared), case(depth, features, *ranks))
    as_arrays = bevops.sort_bev_ranks(*(each.cpu().numpy() for each in ranks))
    np.testing.assert_array_equal(as_arrays, torch.stack(prepared).cpu())
    with pytest.raises(ValueError, match="sort_bev_ranks: ranks must be vectors of one length"):
        bevops.sort_bev_ranks(ranks[0], ranks[1], ranks[2][1:])


def test_without_depth_it_needs_no_depth_ranks():
    features = np.arange(4, dtype=np.float32).reshape(1, 1, 1, 2, 2)
    inputs = (None, features, None, np.array([1, 0, 1]), np.array([2, 2, 0]), (1, 1, 1, 3, 2))
    output = bevops.bev_pool(*inputs)
    assert output.reshape(2, 3).tolist() == [[2, 0, 2], [3, 0, 4]]
    grad_depth, grad_features = bevops.bev_pool_backward(np.ones_like(output), *inputs)
    assert (grad_depth.shape, grad_features.ravel().tolist()) == ((0,), [1, 1, 2, 2])


@pytest.mark.parametrize("channels", [3, 20])
def test_a_crowded_cell_pixel_and_depth_do_not_drift(backend, channels):
    depth = torch.tensor([0.3, 0.7, 0.9]).view(1, 1, 1, 1, 3)
    features = torch.rand(1, 1, 1, 3, channels) + 1
    ranks = torch.tensor([0, 1, 2]).repeat_interleave(torch.tensor([5, 200_000, 600]))
    grad = torch.rand(1, channels, 1, 1, 3) + 1

    def results(pool, convert):
        leaves = [convert(t).requires_grad_() for t in (depth, features)]
        output = pool(*leaves, *[ranks.to(leaves[0].device)] * 3, (1, 1, 1, 3, channels))
        return output, *torch.autograd.grad(output, leaves, grad.to(output))

    actual = results(bevops.bev_pool, lambda t: t.to(backend, copy=True))
    for a, e in zip(actual, results(oracles.bev_pool, torch.Tensor.double), strict=True):
        torch.testing.assert_close(a.cpu().double(), e, rtol=3e-5, atol=0)


SHAPE = (2, 3, 4, 5, 6)
ENDS = torch.tensor([4, 5, 3, 2])  # y, x, z, scene


def test_ranks_sort_without_those_of_the_depth(device):
    rows, cells = torch.tensor([[5, 6, 7], [2, 0, 2]], device=device)
    depth, rows, cells = bevops.sort_bev_ranks(None, rows, cells)
    assert (depth, rows.tolist(), cells.tolist()) == (None, [6, 5, 7], [0, 2, 2])


@pytest.mark.parametrize("rows", [[0], np.array([0])])
def test_sorting_refuses_ranks_of_another_kind(rows):
    with pytest.raises(TypeError, match="sort_bev_ranks: ranks must be all arrays or all tensors"):
        bevops.sort_bev_ranks(None, rows, torch.tensor([0]))


@pytest.mark.parametrize("count", [0, 300])
def test_mx_driving_pools_points_by_their_coordinates(device, count):
    features = torch.randn(count, 6, requires_grad=True)
    coords = (torch.rand(count, 4) * ENDS).int()
    y, x, z, scene = coords.T
    expected = torch.zeros(SHAPE).index_put((scene, z, y, x), features, True).movedim(4, 1)

    actual = bev_pool_v3(None, features.to(device), None, None, coords.to(device), SHAPE)
    assert actual.is_contiguous()
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(grid, features, grid)[0] for grid in (actual, expected)))
    array = bev_pool_v3(None, features.detach().numpy(), None, None, coords.numpy(), SHAPE)
    assert array.flags.c_contiguous
    assert_close(torch.from_numpy(array), expected)


@pytest.mark.parametrize("coords", [[[4, 0, 0, 0]], [[1, -1, 0, 0]], [[0, 0, 3, 0]], [[0, 0, 0]]])
def test_mx_driving_refuses_coordinates_that_miss_the_grid(coords):
    with pytest.raises(ValueError, match="ranks_bev"):
        bev_pool_v3(None, torch.ones(1, 6), None, None, torch.tensor(coords), SHAPE)
