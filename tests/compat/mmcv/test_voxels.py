"""mmcv's voxel functions and layers, against plain oracles."""

import numpy as np
import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import GRID, assert_exactly, boxes_3d, on
from tests.support import oracles
from tests.support.arrays import assert_close


def expected_voxels(points, max_points, max_voxels):
    voxels, coords, counts = oracles.voxelize(points, *GRID, max_points, max_voxels)
    return voxels, coords, counts.int()


def test_voxelization(device):
    points = 2.2 * torch.rand(300, 4)
    layer = ops.Voxelization(*GRID, max_num_points=3, max_voxels=(5, 50))
    assert_exactly(layer(points.to(device)), expected_voxels(points, 3, 5))
    assert_exactly(layer.eval()(points.to(device)), expected_voxels(points, 3, 50))
    assert_exactly(
        ops.voxelization(points.to(device), *GRID, -1), oracles.voxel_coords(points, *GRID)
    )
    assert layer.grid_size.tolist() == [4, 4, 2]


@pytest.mark.parametrize("pair", [np.array([5, 50]), torch.tensor([5, 50]), [np.int32(5), 50]])
def test_voxelization_takes_its_limits_in_any_container(device, pair):
    points = 2.2 * torch.rand(300, 4)
    layer = ops.Voxelization(*map(np.array, GRID), np.int64(3), pair)
    assert_exactly(layer(points.to(device)), expected_voxels(points, 3, 5))
    assert_exactly(layer.eval()(points.to(device)), expected_voxels(points, 3, 50))
    assert_exactly(
        ops.Voxelization(*GRID, 3, pair[0])(points.to(device)), expected_voxels(points, 3, 5)
    )


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(
    ("low", "high", "size", "cells"),
    [(-2, 6.2, 0.4, 21), (-3, 5.4, 0.8, 10), (0, 2.5, 1, 3), (0, 2.3, 1, 2), (0, 69.12, 0.16, 432)],
)
def test_voxel_grids_have_as_many_cells_as_in_mmcv(device, axis, low, high, size, cells):
    # A point in the last cell, and one in the cell beyond it.
    points = torch.tensor([[low + (cells + step) * size, 0, 0] for step in (-0.5, 0.5)])
    points = points.roll(axis, 1).to(device)
    grid = np.roll([size, 1, 1], axis), np.roll([[low, 0, 0], [high, 1, 1]], axis, 1).ravel()
    last = np.roll([cells - 1, 0, 0], axis)[::-1].tolist()
    assert ops.voxelization(points, *grid, -1).tolist() == [last, [-1] * 3]
    assert ops.voxelization(points, *grid)[1].tolist() == [last]

    grid = [torch.tensor(each).float() for each in grid]
    voxels, coords, counts = on(
        device, torch.zeros(2, 1, 3), torch.zeros(2, 3).int(), torch.zeros(2).int()
    )
    kernels.hard_voxelize_forward(points, *grid, voxels, coords, counts, torch.tensor(0), 1, 2)
    assert counts.tolist() == [1, 0]
    kernels.dynamic_voxelize_forward(points, *grid, coords)
    assert coords.tolist() == [last, [-1] * 3]


def test_voxel_kernels_fill_their_callers_tensors(device):
    points, grid = 2.2 * torch.rand(300, 4), [torch.tensor(each).float() for each in GRID]
    coords, counts, cells = (torch.zeros(shape).int() for shape in ((50, 3), (50,), (300, 3)))
    *rooms, cells = on(device, torch.zeros(50, 3, 4), coords, counts, cells)
    found = torch.tensor(0)
    kernels.hard_voxelize_forward(points.to(device), *grid, *rooms, found, 3, 50, NDim=3)
    assert_exactly([room[:found] for room in rooms], expected_voxels(points, 3, 50))
    kernels.dynamic_voxelize_forward(points.to(device), *grid, cells, NDim=3)
    assert_exactly(cells, oracles.voxel_coords(points, *GRID))


@pytest.mark.parametrize("columns", [2, 3, 4])
@pytest.mark.parametrize("reduce", ["max", "mean", "sum"])
def test_dynamic_scatter(device, reduce, columns):
    features = torch.randn(100, 3, requires_grad=True)
    coords = torch.randint(-1, 3, (100, columns), dtype=torch.int32)
    voxels, cells, inverse = oracles.voxel_reduce(features, coords, reduce, return_inverse=True)
    (gradient,) = torch.autograd.grad(voxels, features, voxels)
    inputs = on(device, features, coords)

    results = ops.dynamic_scatter(*inputs, reduce)
    assert_same(results, (voxels, cells), check_device=False)
    assert_close(torch.autograd.grad(results[0], features, results[0])[0], gradient)
    if reduce != "sum":
        assert_exactly(ops.DynamicScatter(*GRID, reduce == "mean")(*inputs), results)

    with torch.no_grad():
        reduced, *indices = kernels.dynamic_point_to_voxel_forward(*inputs, reduce)
        counts = (inverse == torch.arange(len(cells))[:, None]).sum(1)
        assert_exactly(indices, [cells, inverse.int(), counts.int()])
        room = torch.zeros_like(inputs[0])
        kernels.dynamic_point_to_voxel_backward(
            room, reduced, inputs[0], reduced, *indices[1:], reduce
        )
    assert_close(room, gradient)


def test_boxes_and_voxels_compile_without_a_break(device):
    layer = ops.Voxelization([0.4, 1, 1], [-2, 0, 0, 6.2, 9, 9], 3)

    def step(boxes):
        kept = ops.nms3d(boxes, boxes[:, 0], 0.2)
        return kept, ops.boxes_iou3d(boxes, boxes), layer(boxes)

    boxes = boxes_3d(9).to(device)
    assert_exactly(torch.compile(step, fullgraph=True, backend="eager")(boxes), step(boxes))
