"""Inputs for the tests of mmcv's names. `make test-models` compares with the real library."""

import torch
from torch.testing import assert_close as assert_same

GRID = [0.5, 0.25, 1], [0, 0, 0, 2, 1, 2]


def on(device, *tensors):
    return [tensor.to(device) for tensor in tensors]


def assert_exactly(actual, expected):
    assert_same(actual, expected, rtol=0, atol=0, check_device=False)


def boxes_3d(*shape):
    return 4 * torch.rand(*shape, 7) + 0.2


def footprints(boxes):
    return boxes[..., [0, 1, 3, 4, 6]]


def lattice_points(*shape):
    """Full of ties, duplicates and distances exactly at a radius."""
    return torch.randint(8, (*shape, 3)) / 4


def squared_distances(queries, points):
    return (queries[..., None, :] - points[..., None, :, :]).square().sum(-1)


def leaves(*shapes):
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def assert_same_with_gradients(actual, expected, inputs):
    """Returns the expected gradients, for which the result itself is the weight."""
    assert_same(actual, expected, check_device=False)
    gradients = torch.autograd.grad(expected, inputs, expected)
    assert_same(torch.autograd.grad(actual, inputs, actual), gradients)
    return gradients


def corner_boxes(count):
    """Some are at negative coordinates."""
    low = 6 * torch.rand(count, 2) - 4
    return torch.cat([low, low + 3 * torch.rand(count, 2) + 0.5], 1)
