"""mmcv's searches and samples of points, against plain oracles."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels, sampling
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import (
    assert_exactly,
    assert_same_with_gradients,
    lattice_points,
    leaves,
    on,
    squared_distances,
)
from tests.support import oracles


def nearest(queries, points, k):
    """Distances and indices, with infinity and 0 where the points run out."""
    squares, order = squared_distances(queries, points).sort(stable=True)
    spare = (0, k - points.shape[1])
    pad = torch.nn.functional.pad
    return pad(squares.sqrt(), spare, value=math.inf), pad(order, spare).int()


@pytest.mark.parametrize(("count", "k"), [(30, 4), (150, 120), (2, 5)])
def test_knn(device, count, k):
    points, centres = lattice_points(3, count), lattice_points(3, 7)
    expected = nearest(centres, points, k)[1].mT
    assert_exactly(ops.knn(k, *on(device, points, centres)), expected)
    assert_exactly(ops.knn(k, *on(device, points.mT, centres.mT), True), expected)
    assert_exactly(ops.knn(k, points.to(device)), nearest(points, points, k)[1].mT)


@pytest.mark.parametrize("count", [20, 2, 0])
def test_three_nn(device, count):
    target, source = lattice_points(2, 9), lattice_points(2, count).requires_grad_()
    distances, indices = ops.three_nn(*on(device, target, source))
    assert_same((distances, indices), nearest(target, source, 3), check_device=False)
    # Some distances are 0, and some infinite.
    assert torch.autograd.grad(distances.sum(), source)[0].isfinite().all()


def test_three_nn_distances_have_their_gradient(device):
    clouds = [
        torch.rand(2, count, 3).to(device, torch.float64).requires_grad_() for count in (4, 6)
    ]
    assert torch.autograd.gradcheck(lambda *pair: ops.three_nn(*pair)[0], clouds)


def ball_rows(inner, outer, width, points, centres, no_hit):
    rows = []
    for squares in squared_distances(centres, points).tolist():
        hits = [i for i, d in enumerate(squares) if d == 0 or inner**2 <= d < outer**2]
        rows.append((hits + hits[:1] * width if hits else [no_hit] + [0] * width)[:width])
    return torch.tensor(rows, dtype=torch.int32).view(-1, width)


@pytest.mark.parametrize(
    "ball", [(0, 0.5, 3), (0, 0.25, 2), (0.5, 0.75, 4), (1, 2, 3), (0, 9, 200)]
)
def test_ball_query(device, ball):
    points, centres = lattice_points(2, 120), lattice_points(2, 30)
    expected = [ball_rows(*ball, *scene, no_hit=0) for scene in zip(points, centres, strict=True)]
    assert_exactly(ops.ball_query(*ball, *on(device, points, centres)), torch.stack(expected))


@pytest.mark.parametrize("inner", [0, 0.25])
def test_stacked_ball_query_and_grouping(device, inner):
    sizes, centre_sizes = [50, 0, 7, 30], [6, 2, 0, 9]
    points, centres = lattice_points(87), lattice_points(17)
    counts = on(device, torch.tensor(sizes).int(), torch.tensor(centre_sizes).int())
    scenes = zip(points.split(sizes), centres.split(centre_sizes), strict=True)
    rows = [ball_rows(inner, 0.5, 4, *scene, no_hit=-1) for scene in scenes]
    indices = ops.ball_query(inner, 0.5, 4, *on(device, points, centres), *counts)
    assert_exactly(indices, torch.cat(rows))

    groups = [
        torch.stack([scene[i] if 0 <= i < len(scene) else torch.zeros(3) for i in row], 1)
        for scene, table in zip(points.split(sizes), rows, strict=True)
        for row in table.tolist()
    ]
    assert_exactly(ops.grouping_operation(points.to(device), indices, *counts), torch.stack(groups))


@pytest.mark.parametrize("count", [10, 50])
def test_furthest_point_sample(device, count):
    points = torch.rand(3, 40, 3)
    expected = oracles.farthest_point_sample(points, count).int()
    points[1], expected[1] = math.nan, 0
    assert_exactly(ops.furthest_point_sample(points.to(device), count), expected)


def test_samples_by_distance_and_by_features(device):
    points, features = torch.rand(3, 40, 3), torch.rand(3, 5, 40)
    whole = torch.cat([points, features.mT], 2)
    expected = oracles.farthest_point_sample(whole, 12).int()
    distances = squared_distances(whole, whole).to(device)
    assert_exactly(ops.furthest_point_sample_with_dist(distances, 12), expected)
    assert_exactly(sampling.FFPSSampler()(*on(device, points, features), 12), expected)
    room, scratch = on(device, torch.zeros_like(expected), torch.zeros(3, 40))
    kernels.furthest_point_sampling_with_dist_forward(distances, scratch, room, 3, 40, 12)
    assert_exactly(room, expected)
    kernels.furthest_point_sampling_forward(points.to(device), scratch, room, 3, 40, 12)
    assert_exactly(room, oracles.farthest_point_sample(points, 12).int())


def test_chamfer_distance(device):
    clouds = leaves((2, 9, 2), (2, 6, 2))
    there, back = squared_distances(*clouds).min(2), squared_distances(*clouds).min(1)
    expected = there.values, back.values, there.indices.int(), back.indices.int()
    inputs = on(device, *clouds)
    actual = ops.chamfer_distance(*inputs)
    assert_exactly(actual[2:], expected[2:])
    distances = (torch.cat(each[:2], 1) for each in (actual, expected))
    gradients = assert_same_with_gradients(*distances, clouds)

    rooms = on(device, *map(torch.zeros_like, (*expected, *clouds)))
    kernels.chamfer_distance_forward(*inputs, *rooms[:4])
    kernels.chamfer_distance_backward(*inputs, *rooms[2:4], *rooms[:2], *rooms[4:])
    assert_same(rooms, [*expected, *gradients], check_device=False)


def test_chamfer_distance_to_no_points(device):
    found = ops.chamfer_distance(*on(device, torch.ones(1, 2, 2), torch.ones(1, 0, 2)))
    assert [each.tolist() for each in found] == [[[0, 0]], [[]], [[0, 0]], [[]]]


def test_search_kernels(device):
    points, centres = lattice_points(2, 30), lattice_points(2, 7)
    distances, indices = nearest(centres, points, 3)
    for search in (
        lambda p, c, squares, found: kernels.knn_forward(p, c, found, squares, 2, 30, 7, 3),
        lambda p, c, squares, found: kernels.three_nn_forward(c, p, squares, found, 2, 7, 30),
    ):
        rooms = on(device, torch.zeros_like(distances), torch.zeros_like(indices))
        search(*on(device, points, centres), *rooms)
        assert_same(rooms, [distances.square(), indices], check_device=False)

    inputs = on(device, centres[:1], points[:1], torch.zeros(1, 7, 3).int())
    kernels.ball_query_forward(*inputs, 1, 30, 7, 0.25, 0.5, 3)
    assert_exactly(inputs[2][0], ball_rows(0.25, 0.5, 3, points[0], centres[0], no_hit=0))
    centre, cloud, room, *counts = (
        *(each[0] for each in inputs),
        *on(device, *torch.tensor([[7], [30]])),
    )
    kernels.stack_ball_query_forward(centre, counts[0], cloud, counts[1], room, 0.3, 3)
    assert_exactly(room, ball_rows(0, 0.3, 3, points[0], centres[0], no_hit=-1))
