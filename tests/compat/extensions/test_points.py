"""PointNet++'s kernels, in batches and stacked, against brute force and autograd."""

import itertools

import pytest
import torch
from bevops.compat.extensions import pointnet_stacked

from tests.compat import plain
from tests.support import oracles
from tests.support.arrays import assert_close

BATCH = "pcdet.ops.pointnet2.pointnet2_batch.pointnet2_batch_cuda"
STACK = "pcdet.ops.pointnet2.pointnet2_stack.pointnet2_stack_cuda"
COUNTS, QUERY_COUNTS = torch.tensor([25, 0, 15]).int(), torch.tensor([4, 0, 5]).int()
STARTS = torch.tensor([0] * 4 + [25] * 5)  # of each query's scene


def old(package):
    return f"mmdet3d.ops.{package}.{package}_ext"


def indices(*shape):
    return torch.empty(shape, dtype=torch.int32)


def stacked_squares(queries, points):
    apart = STARTS[:, None] != torch.tensor([0] * 25 + [25] * 15)
    return plain.squared_distances(queries, points).masked_fill(apart, torch.inf)


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        *itertools.product([BATCH, STACK], ["farthest", "furthest"]),
        (old("furthest_point_sample"), "furthest"),
    ],
)
def test_sampling(kernels, name, spelling):
    points, out = torch.rand(2, 30, 3), indices(2, 7)
    getattr(kernels(name), f"{spelling}_point_sampling_wrapper")(2, 30, 7, points, None, out)
    assert out.tolist() == [oracles.farthest_point_sample(each, 7).tolist() for each in points]


def test_sampling_by_distance(kernels):
    points, out = torch.rand(1, 30, 3), indices(1, 7)
    sample = kernels(old("furthest_point_sample")).furthest_point_sampling_with_dist_wrapper
    sample(1, 30, 7, plain.squared_distances(points, points), None, out)
    assert out[0].tolist() == oracles.farthest_point_sample(points[0], 7).tolist()


def test_stacked_sampling_counts_from_the_first_scene(kernels):
    points, out = torch.rand(40, 3), indices(9)
    kernels(STACK).stack_farthest_point_sampling_wrapper(points, None, COUNTS, out, QUERY_COUNTS)
    first, last = (
        oracles.farthest_point_sample(*each) for each in [(points[:25], 4), (points[25:], 5)]
    )
    assert out.tolist() == [*first.tolist(), *(last + 25).tolist()]


@pytest.mark.parametrize(("name", "radii"), [(BATCH, [0.4]), (old("ball_query"), [0.2, 0.4])])
def test_ball_query(kernels, name, radii):
    points, centres, out = torch.rand(1, 30, 3), 1.5 * torch.rand(1, 9, 3), indices(1, 9, 3)
    kernels(name).ball_query_wrapper(1, 30, 9, *radii, 3, centres, points, out)
    distances = plain.squared_distances(centres, points)[0].sqrt()
    hits = (distances < 0.4) & (distances >= sum(radii[:-1]))
    rows = [plain.first_hits(each.nonzero()[:, 0].tolist(), 3) or [0] * 3 for each in hits]
    assert out[0].tolist() == rows


def test_stacked_ball_query_counts_within_scenes(kernels):
    points, centres, out = torch.rand(40, 3), 1.5 * torch.rand(9, 3), indices(9, 3)
    kernels(STACK).ball_query_wrapper(3, 9, 0.5, 3, centres, QUERY_COUNTS, points, COUNTS, out)
    hits = stacked_squares(centres, points) < 0.25
    rows = [
        (each.nonzero()[:, 0] - start).tolist() for each, start in zip(hits, STARTS, strict=True)
    ]
    assert out.tolist() == [plain.first_hits(each, 3) or [-1, 0, 0] for each in rows]


def test_voxel_query_walks_its_window(kernels, monkeypatch):
    monkeypatch.setattr(pointnet_stacked, "_CELLS_AT_ONCE", 200)
    grid = torch.randperm(2 * 3 * 4 * 5).view(2, 3, 4, 5).int()
    grid[grid >= 60] = -1
    points, centres, out = torch.rand(60, 3), 1.6 * torch.rand(20, 3), indices(20, 3)
    cells = torch.stack([torch.randint(size, (20,)) for size in grid.shape], 1).int()
    kernels(STACK).voxel_query_wrapper(
        20, 3, 4, 5, 3, 0.6, 1, 1, 2, centres, points, cells, grid, out
    )
    for centre, (scene, z, y, x), actual in zip(centres, cells, out, strict=True):
        window = grid[scene, max(z - 1, 0) : z + 2, max(y - 1, 0) : y + 2, max(x - 2, 0) : x + 3]
        rows = [row for row in window[window >= 0].tolist() if centre.dist(points[row]) <= 0.6]
        assert actual.tolist() == (plain.first_hits(rows, 3) or [-1, 0, 0])


@pytest.mark.parametrize("name", [BATCH, STACK, old("interpolate"), old("knn")])
def test_nearest_points_come_with_squared_distances(kernels, name):
    points, queries, module = torch.rand(2, 20, 3), torch.rand(2, 9, 3), kernels(name)
    squares, out = torch.empty(2, 9, 3), indices(2, 9, 3)
    expected = plain.squared_distances(queries, points)
    if name == STACK:
        points, queries, squares, out = points.view(40, 3), queries[0], squares[0], out[0]
        expected = stacked_squares(queries, points)
        module.three_nn_wrapper(queries, QUERY_COUNTS, points, COUNTS, squares, out)
    elif name == old("knn"):
        module.knn_wrapper(2, 20, 9, 3, points, queries, out, squares)
    else:
        module.three_nn_wrapper(2, 9, 20, queries, points, squares, out)
    nearest = expected.topk(3, largest=False)
    assert_close(squares, nearest.values)
    assert out.tolist() == nearest.indices.tolist()


def assert_as_autograd(expected, features, forward, backward):
    out, room = torch.empty(expected.shape), torch.zeros(features.shape)
    grad = torch.randn_like(out)
    forward(out)
    backward(grad, room)
    assert_close(out, expected)
    assert_close(room, torch.autograd.grad(expected, features, grad)[0])


@pytest.mark.parametrize(
    ("name", "forward", "backward", "shape"),
    [
        (BATCH, "gather_points_wrapper", "gather_points_grad_wrapper", [9]),
        (old("gather_points"), "gather_points_wrapper", "gather_points_grad_wrapper", [9]),
        (BATCH, "group_points_wrapper", "group_points_grad_wrapper", [9, 3]),
        (old("group_points"), "forward", "backward", [9, 3]),
    ],
)
def test_gathers(kernels, name, forward, backward, shape):
    module, sizes = kernels(name), (2, 4, 6, *shape)
    features, idx = torch.randn(2, 4, 6, requires_grad=True), torch.randint(6, (2, *shape)).int()
    assert_as_autograd(
        torch.stack([features[scene][:, idx[scene]] for scene in range(2)]),
        features,
        lambda out: getattr(module, forward)(*sizes, features, idx, out),
        lambda grad, room: getattr(module, backward)(*sizes, grad, idx, room),
    )


@pytest.mark.parametrize("name", [BATCH, old("interpolate")])
def test_interpolation(kernels, name):
    module, features = kernels(name), torch.randn(2, 4, 6, requires_grad=True)
    mix = torch.randint(6, (2, 9, 3)).int(), torch.rand(2, 9, 3)
    scenes = zip(features, *mix, strict=True)
    assert_as_autograd(
        torch.stack([(each[:, idx] * weight).sum(2) for each, idx, weight in scenes]),
        features,
        lambda out: module.three_interpolate_wrapper(2, 4, 6, 9, features, *mix, out),
        lambda grad, room: module.three_interpolate_grad_wrapper(2, 4, 9, 6, grad, *mix, room),
    )


def test_stacked_gathers(kernels):
    module, features = kernels(STACK), torch.randn(40, 4, requires_grad=True)
    idx, weight = torch.randint(15, (9, 3)).int(), torch.rand(9, 3)
    assert_as_autograd(
        features[idx + STARTS[:, None]].mT,
        features,
        lambda out: module.group_points_wrapper(
            3, 9, 4, 3, features, COUNTS, idx, QUERY_COUNTS, out
        ),
        lambda grad, room: module.group_points_grad_wrapper(
            3, 9, 4, 40, 3, grad, idx, QUERY_COUNTS, COUNTS, room
        ),
    )
    assert_as_autograd(
        (features[idx] * weight[..., None]).sum(1),
        features,
        lambda out: module.three_interpolate_wrapper(features, idx, weight, out),
        lambda grad, room: module.three_interpolate_grad_wrapper(grad, idx, weight, room),
    )


def test_scores_of_neighbours(kernels):
    module, sizes = kernels("mmdet3d.ops.paconv.assign_score_withk_ext"), (2, 6, 5, 4, 3, 7, 0)
    shapes = (2, 6, 4, 7), (2, 6, 4, 7), (2, 5, 3, 4)
    points, centres, scores = inputs = [torch.randn(each, requires_grad=True) for each in shapes]
    neighbours, out = torch.randint(6, (2, 5, 3)), torch.empty(2, 7, 5, 3)
    expected = plain.scores_of_neighbours(scores, points, centres, neighbours)
    module.assign_score_withk_forward_wrapper(*sizes, *inputs, neighbours, out)
    assert_close(out, expected)
    rooms = [torch.zeros(each) for each in shapes]
    module.assign_score_withk_backward_wrapper(*sizes, out, *inputs, neighbours, *rooms)
    for room, gradient in zip(rooms, torch.autograd.grad(expected, inputs, out), strict=True):
        assert_close(room, gradient)


def test_vector_pooling_says_that_it_is_not_served(load):
    with pytest.raises(NotImplementedError, match="vector_pool_wrapper is not covered"):
        load(STACK).vector_pool_wrapper()
