"""mmcv's sparse kernels, with their tables of pairs, against dense layers."""

import pytest
import torch
from bevops.compat.mmcv import kernels
from torch.nn import functional
from torch.testing import assert_close

from tests.compat.mmcv.common import leaves, on

SHAPE = [7, 8]


@pytest.fixture
def sites(device):
    return (torch.rand(2, *SHAPE) < 0.3).nonzero().int()


def dense(features, sites, shape):
    grid = features.new_zeros(2, *shape, features.shape[1])
    return grid.index_put(tuple(sites.long().T), features, accumulate=True).permute(0, 3, 1, 2)


def rows(grid, sites):
    return grid.permute(0, 2, 3, 1)[tuple(sites.cpu().long().T)]


def table(sites, out_shape, stride, subm=0, transposed=0):
    sizes = [3, 3], [stride] * 2, [1, 1], [1, 1], [0, 0]
    return kernels.get_indice_pairs_2d_forward(sites, 2, out_shape, SHAPE, *sizes, subm, transposed)


@pytest.mark.parametrize("kind", ["submanifold", "regular", "duplicates", "transposed", "inverse"])
def test_convolutions(device, sites, kind):
    if kind == "duplicates":
        sites = torch.cat([sites, sites[:5]])
    subm, inverse = int(kind == "submanifold"), int(kind == "inverse")
    shape = {"submanifold": SHAPE, "transposed": [13, 15]}.get(kind, [4, 4])
    found, *pairs = table(sites.to(device), shape, 2 - subm, subm, int(kind == "transposed"))
    source, target = (found.cpu(), sites) if inverse else (sites, found)
    floats = features, filters = leaves((len(source), 3), (3, 3, 3, 5))
    grid = dense(features, source, shape if inverse else SHAPE)
    if kind in ("transposed", "inverse"):
        weight = filters.permute(2, 3, 0, 1)
        grid = functional.conv_transpose2d(grid, weight, None, 2, 1, (0, inverse))
    else:
        grid = functional.conv2d(grid, filters.permute(3, 2, 0, 1), None, 2 - subm, 1)
    expected, inputs = rows(grid, target), on(device, *floats)

    output = kernels.indice_conv_forward(*inputs, *pairs, len(target), inverse, subm)
    gradients = kernels.indice_conv_backward(*inputs, output, *pairs, inverse, subm)
    bias = output.new_ones(5)
    fused = kernels.fused_indice_conv_forward(*inputs, bias, *pairs, len(target), inverse, subm)
    assert_close(
        [output, fused, *gradients],
        [expected, expected + 1, *torch.autograd.grad(expected, floats, expected)],
        check_device=False,
    )


def test_max_pool(device, sites):
    found, *pairs = table(sites.to(device), [4, 4], 2)
    (features,) = leaves((len(sites), 3))
    expected = rows(functional.max_pool2d(dense(features, sites, SHAPE), 3, 2, 1).relu(), found)
    output = kernels.indice_maxpool_forward(features.to(device), *pairs, len(found))
    gradient = kernels.indice_maxpool_backward(features.to(device), output, output, *pairs)
    wanted = expected, *torch.autograd.grad(expected, features, expected)
    assert_close((output, gradient), wanted, check_device=False)
