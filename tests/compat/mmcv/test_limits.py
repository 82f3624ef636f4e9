"""mmcv's names on dense clouds, and on indices and counts that do not fit."""

import bevops
import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import neighbors


@pytest.fixture
def pairs_found(monkeypatch):
    """The size of each result of `bevops.radius`."""
    sizes, radius = [], bevops.radius

    def counted(*arguments, **options):
        edges = radius(*arguments, **options)
        sizes.append(edges.shape[1])
        return edges

    monkeypatch.setattr(bevops, "radius", counted)
    return sizes


def test_ball_query_stops_once_its_slots_are_full(device, pairs_found):
    points = torch.rand(1, 2000, 3, device=device)
    ops.ball_query(0.01, 9, 4, points, points)
    assert sum(pairs_found) < 2000 * 20


def test_ball_query_looks_past_a_crowded_hole_in_pieces(device, pairs_found, monkeypatch):
    monkeypatch.setattr(neighbors, "_PAIRS_AT_ONCE", 1000)
    # In each scene, all but the last two points lie within min_radius of the first centres.
    sizes, centre_sizes = [300, 0, 40, 90], [20, 1, 0, 30]
    scenes = [0.1 * torch.rand(size, 3) + 0.01 for size in sizes]
    for scene in scenes:
        scene[-2:] += 1
    centres = torch.zeros(51, 3)
    centres[-1] = 1
    counts = (torch.tensor(each, device=device) for each in (sizes, centre_sizes))
    found = ops.ball_query(0.5, 3, 3, torch.cat(scenes).to(device), centres.to(device), *counts)
    assert found.tolist() == [[298, 299, 298]] * 20 + [[-1, 0, 0]] + [[88, 89, 88]] * 29 + [
        [0, 1, 2]
    ]
    assert max(pairs_found) <= 1000


def test_ball_query_refuses_a_negative_count():
    with pytest.raises(ValueError, match="ball_query: sample_num must be at least 0, got -1"):
        ops.ball_query(0.1, 1, -1, torch.zeros(1, 2, 3), torch.zeros(1, 2, 3))


def test_gathers_refuse_fractional_indices():
    with pytest.raises(TypeError, match="gather_points: indices must be int32 or int64"):
        ops.gather_points(torch.zeros(1, 2, 3), torch.tensor([[1.7]]))


@pytest.mark.parametrize("counts", [[2, 2], [3]])
def test_stacked_grouping_refuses_counts_that_miss_the_features(counts):
    indices, index_counts = torch.tensor([[1], [1]]), torch.tensor([1, 1])
    with pytest.raises(ValueError, match="features_batch_cnt must be 2 counts that add up to 3"):
        ops.grouping_operation(torch.ones(3, 2), indices, torch.tensor(counts), index_counts)


def test_stacked_grouping_has_the_same_gradient_on_any_threads(threads):
    features, grad = torch.randn(2, 8, requires_grad=True), torch.randn(4000, 8, 16)
    indices, counts = torch.randint(2, (4000, 16)), torch.tensor([[2], [4000]])

    def gradient(count):
        threads(count)
        return torch.autograd.grad(
            ops.grouping_operation(features, indices, *counts), features, grad
        )

    torch.testing.assert_close(gradient(1), gradient(4), rtol=0, atol=0)
