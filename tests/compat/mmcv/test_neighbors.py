"""mmcv's searches and samples of points, against plain oracles."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import (
    assert_exactly,
    lattice_points,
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
