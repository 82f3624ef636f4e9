import bevops
import numpy as np
import pytest
import torch
from arrays import assert_close
from bevops.compat.mx_driving import bev_pool_v3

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
