"""Points, voxels and reductions by index."""

import numpy as np
import pytest
import torch
from bevops.compat import mx_driving

from tests.compat import plain
from tests.compat.mx_driving.common import assert_as_plain
from tests.support import oracles
from tests.support.arrays import assert_close

GRID = [0.5, 0.25, 1], [0, 0, 0, 2, 1, 2]


def test_searches(ops):
    points, queries = torch.rand(1, 20, 3), torch.rand(1, 9, 3)
    squares, nearest = plain.squared_distances(queries, points).topk(3, largest=False)
    assert_as_plain(ops.knn(3, points, queries), nearest.mT.int())
    for actual, expected in zip(
        ops.three_nn(queries, points), (squares.sqrt(), nearest.int()), strict=True
    ):
        assert_as_plain(actual, expected)
    picks = oracles.farthest_point_sample(points[0], 7)[None].int()
    assert_as_plain(ops.furthest_point_sampling(points, 7), picks)
    distances = plain.squared_distances(points, points)
    assert_as_plain(ops.furthest_point_sample_with_dist(distances, 7), picks)


def test_gathers(ops):
    features, weight = torch.randn(1, 4, 6, requires_grad=True), torch.rand(1, 5, 3)
    idx = torch.randint(6, (1, 5, 3))
    groups = features[:, :, idx[0]]
    assert_as_plain(ops.group_points(features, idx.int()), groups, features)
    assert_as_plain(
        ops.three_interpolate(features, idx.int(), weight), (groups * weight).sum(3), features
    )
    inputs = [torch.randn(each, requires_grad=True) for each in ((1, 5, 3, 2), *[(1, 6, 2, 4)] * 2)]
    expected = plain.scores_of_neighbours(*inputs, idx)
    assert_as_plain(ops.assign_score_withk(*inputs, idx, "sum"), expected, *inputs)


@pytest.mark.parametrize(("layout", "columns"), [((), [2, 1, 0]), ((True, "ZYX"), [0, 1, 2])])
def test_voxels_follow_their_number(device, ops, layout, columns):
    points = 2.2 * torch.rand(60, 4)
    voxels, coords, counts = oracles.voxelize(points, *GRID, 2, 9)
    layer = mx_driving.Voxelization(*GRID, 2, (1, 9), *layout).eval()
    for count, *results in (
        ops.voxelization(points, *GRID, 2, 9, *layout),
        layer(points.to(device)),
    ):
        assert count == len(voxels)
        for actual, expected in zip(results, (voxels, coords[:, columns], counts), strict=True):
            assert_close(actual, expected)
    cells = ops.voxelization(points, *GRID, -1, -1, *layout)
    assert_as_plain(cells, oracles.voxel_coords(points, *GRID).int())


def test_dynamic_scatter(ops):
    features, cells = torch.randn(30, 2), torch.randint(-1, 2, (30, 3)).int()
    results = ops.dynamic_scatter(features, cells, "mean")
    for actual, expected in zip(
        results, oracles.voxel_reduce(features, cells, "mean"), strict=True
    ):
        assert_close(actual, expected)


def test_voxel_pooling_drops_points_outside(ops):
    cells, features = torch.randint(-1, 4, (2, 3, 40, 3)), torch.randn(2, 3, 40, 5).requires_grad_()
    expected = torch.zeros(2, 5, 2, 3)
    for place in np.ndindex(2, 3, 40):
        x, y, z = cells[place].tolist()
        if 0 <= x < 3 and 0 <= y < 2 and 0 <= z < 2:
            expected[place[0], :, y, x] += features[place]
    actual = ops.npu_voxel_pooling_train(cells.int(), features, torch.tensor([3, 2, 2]))
    assert_as_plain(actual, expected, features)


def test_reductions_run_along_the_rows(ops):
    values, index = torch.randn(5, 3, requires_grad=True), torch.tensor([2, 0, 2, 2, 0]).int()
    first, last = values[[1, 4]], values[[0, 2, 3]]

    def expected(reduce):
        return torch.stack([reduce(first, 0), torch.zeros(3), reduce(last, 0)])

    assert_as_plain(ops.scatter_add(values, index), expected(torch.sum), values)
    assert_as_plain(
        ops.scatter_add(values, index, torch.ones(3, 3)), expected(torch.sum) + 1, values
    )
    assert_as_plain(ops.scatter_mean(values.T, index, None, 1, 3).T, expected(torch.mean), values)
    maxima, rows = ops.scatter_max(values, index)
    assert_as_plain(maxima, expected(torch.amax), values)
    own = torch.tensor([1, 4])[first.argmax(0)], torch.tensor([0, 2, 3])[last.argmax(0)]
    assert_as_plain(rows, torch.stack([own[0], torch.full((3,), 5), own[1]]).int())
    softmax = torch.cat([first.softmax(0), last.softmax(0)])[[2, 0, 3, 4, 1]]
    assert_as_plain(ops.graph_softmax(values, index.float()), softmax, values)


def test_distinct_values(ops):
    voxels = torch.tensor([7, 2, 7, 9, 2, 2]).int()
    assert ops.npu_unique(voxels).tolist() == [2, 7, 9]
    count, *results = ops.unique_voxel(voxels)
    assert count == 3
    assert ops.unique_voxel(voxels.view(torch.float32))[1].tolist() == [2, 7, 9]
    expected = [2, 7, 9], [0, 3, 5], [1, 4, 5, 0, 2, 3], [1, 0, 3]
    for actual, numbers in zip(results, expected, strict=True):
        assert_as_plain(actual, torch.tensor(numbers).int())
