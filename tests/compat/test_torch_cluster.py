"""torch_cluster's names against plain oracles. `make test-models` uses the real library."""

import pytest
import torch
from bevops.compat import torch_cluster as ops

from tests.support import oracles

BATCH = torch.tensor([0] * 100 + [2] * 47 + [3] * 3)


def assert_exactly(actual, expected):
    torch.testing.assert_close(actual.cpu(), expected)


@pytest.fixture
def points(device):
    """Many are duplicates."""
    return torch.randint(5, (150, 2)) / 4


def test_searches_between_two_sets(device, points):
    queries, scenes = torch.rand(6, 2), torch.tensor([0, 0, 1, 2, 2, 2])
    x, y, *batches = (each.to(device) for each in (points, queries, BATCH, scenes))
    assert_exactly(
        ops.radius(x, y, 0.8, *batches), oracles.radius(points, queries, 0.8, BATCH, scenes, 32)
    )
    assert_exactly(ops.knn(x, y, 5, *batches), oracles.knn(points, queries, 5, BATCH, scenes))


@pytest.mark.parametrize("loop", [False, True])
def test_graphs_keep_to_the_cap_and_follow_the_flow(device, points, loop):
    for function, size, options, expected in (
        (ops.knn_graph, 2, {}, oracles.knn_graph(points, 2, BATCH, loop)),
        (
            ops.radius_graph,
            0.3,
            {"max_num_neighbors": 2},
            oracles.radius_graph(points, 0.3, BATCH, loop, max_num_neighbors=2),
        ),
    ):
        inputs = points.to(device), size, BATCH.to(device), loop
        assert_exactly(function(*inputs, **options), expected)
        assert_exactly(function(*inputs, **options, flow="target_to_source"), expected.flip(0))


def test_cosine_ranks_by_angle(device):
    x, y = torch.randn(2, 30, 4, dtype=torch.float64) * torch.rand(2, 30, 1)
    expected = torch.cosine_similarity(y[:, None], x, dim=2).topk(3).indices.flatten()
    assert_exactly(ops.knn(x.to(device), y.to(device), 3, cosine=True)[1], expected)


@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [(torch.float32, [1e-40, 1e-14, 1, 1e20, 1e37]), (torch.float64, [1e-200, 1e200])],
)
def test_cosine_ignores_the_size_of_a_row(device, dtype, sizes):
    directions = torch.randn(30, 4, dtype=torch.float64)
    order = torch.cosine_similarity(directions[:, None], directions, dim=2).topk(4).indices
    scales = torch.tensor(sizes, dtype=torch.float64).repeat(30 // len(sizes))
    x = (directions * scales[:, None]).to(device, dtype)
    assert_exactly(ops.knn(x, x, 4, cosine=True)[1], order.flatten())
    assert_exactly(ops.knn_graph(x, 3, cosine=True)[0], order[:, 1:].flatten())


def test_a_row_of_zeros_has_no_cosine(device):
    x, y = (
        torch.tensor([[0, 0], [1, 2], [-1, 0]], device=device),
        torch.tensor([[1, 0]], device=device),
    )
    assert ops.knn(x, y, 1, cosine=True).tolist() == [[0], [1]]
    assert ops.knn(x, y, 3, cosine=True).tolist() == [[0, 0], [1, 2]]
    assert ops.knn_graph(x, 1, cosine=True).tolist() == [[2, 1], [1, 2]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.uint8])
def test_batch_ids_may_have_any_type(device, points, dtype):
    x, ids = points.to(device), BATCH.to(device, dtype)
    assert_exactly(ops.knn(x, x, 2, ids, ids), oracles.knn(points, points, 2, BATCH, BATCH))
    assert_exactly(ops.knn_graph(x, 2, ids), oracles.knn_graph(points, 2, BATCH))
    assert_exactly(
        ops.radius(x, x, 0.1, ids, ids), oracles.radius(points, points, 0.1, BATCH, BATCH)
    )
    assert_exactly(ops.radius_graph(x, 0.1, ids), oracles.radius_graph(points, 0.1, BATCH))
    assert ids[ops.fps(x, ids, 0.01)].tolist() == [0, 2, 3]


def test_a_negative_cap_keeps_every_neighbour(device, points):
    x, uncapped = points.to(device), {"max_num_neighbors": -1}
    assert_exactly(ops.radius(x, x, 9, **uncapped), oracles.radius(points, points, 9))
    assert_exactly(ops.radius_graph(x, 9, **uncapped), oracles.radius_graph(points, 9))


def test_vectors_integers_and_ids_on_one_side(device):
    x, y = torch.tensor([0, 5, 9], device=device), torch.tensor([4], device=device)
    assert ops.knn(x, y, 2).tolist() == [[0, 0], [1, 0]]
    assert ops.radius(x, y, 2, batch_x=torch.zeros_like(x)).tolist() == [[0], [1]]
    with pytest.raises(ValueError, match="radius: "):
        ops.radius(x, y, 2, batch_x=torch.arange(3, device=device))


def test_empty_input(device):
    nothing, some = torch.empty(0, device=device), torch.rand(3, 2, device=device)
    for edges in (
        ops.radius(nothing, some, 1),
        ops.knn(some, nothing, 1),
        ops.knn_graph(nothing, 1, nothing, cosine=True),
        ops.radius_graph(nothing, 1, nothing),
    ):
        assert_exactly(edges, torch.empty(2, 0, dtype=torch.int64))
    assert_exactly(ops.fps(nothing), torch.empty(0, dtype=torch.int64))


@pytest.mark.parametrize(
    ("ratio", "counts"),
    [
        (None, (50, 24, 2)),
        (0.07, (7, 4, 1)),
        (1.5, (150, 71, 5)),
        (torch.tensor([0.1, 1, 0.5, 1]), (10, 24, 3)),
    ],
)
def test_fps_takes_a_share_of_each_scene(device, points, ratio, counts):
    scenes = zip((0, 100, 147), points.split([100, 47, 3]), counts, strict=True)
    expected = torch.cat([start + oracles.farthest_point_sample(*rest) for start, *rest in scenes])
    for given in ({"batch": BATCH.to(device)}, {"ptr": [0, 100, 100, 147, 150]}):
        assert_exactly(
            ops.fps(points.to(device), ratio=ratio, random_start=False, **given), expected
        )


def test_fps_leaves_out_the_points_beyond_its_offsets(device, points):
    picks = ops.fps(points.to(device), ratio=0.5, random_start=False, ptr=[10, 30])
    assert_exactly(picks, 10 + oracles.farthest_point_sample(points[10:30], 10))


def test_fps_starts_where_the_seed_says(device):
    points = torch.rand(40, 3)

    def picks(seed):
        torch.manual_seed(seed)
        return ops.fps(points.to(device), ratio=0.25, ptr=[0, 20, 40]).cpu().view(2, 5)

    assert picks(1).equal(picks(1))
    assert len({picks(seed)[1, 0].item() for seed in range(20)}) > 5
    second = picks(2)[1] - 20
    assert_exactly(second, oracles.farthest_point_sample(points[20:], 5, second[0].item()))


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("fps", {"ratio": 0.0}, "ratio"),
        ("fps", {"ratio": torch.tensor([0.5, 0.5])}, "ratio"),
        ("fps", {"batch": torch.tensor([1, 0, 1])}, "sorted"),
        ("fps", {"batch": torch.tensor([-1, 0, 0])}, "0 or more"),
        ("fps", {"ptr": [0]}, "ptr"),
        ("fps", {"ptr": [0, 5, 3]}, "ptr"),
        ("knn_graph", {"k": 1, "flow": "up"}, "flow"),
        ("knn_graph", {"k": 1, "batch": torch.tensor([1.0, 0, 1])}, "batch must be sorted"),
        ("knn", {"y": torch.rand(1, 3), "k": 1}, "y must have shape"),
        ("knn", {"y": [[0, 0]], "k": 1}, "y must be a tensor"),
    ],
)
def test_bad_input_is_named(name, options, complaint):
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{complaint}"):
        getattr(ops, name)(torch.rand(3, 2), **options)


@pytest.mark.parametrize("bounds", [(), ([-1.0, 0], [2.0, 1])])
def test_grid_cluster_numbers_cells_with_x_fastest(device, points, bounds):
    size, *limits = (torch.tensor(each, device=device) for each in ([0.5, 0.25], *bounds))
    low, columns = (-1, 7) if bounds else (0, 3)
    expected = [int((x - low) / 0.5) + columns * int(y / 0.25) for x, y in points.tolist()]
    assert ops.grid_cluster(points.to(device), size, *limits).tolist() == expected
    assert ops.grid_cluster(points[:0].to(device), size).shape == (0,)
    with pytest.raises(ValueError, match=r"^grid_cluster: size must be 2 numbers, got \[1\]"):
        ops.grid_cluster(points.to(device), size[:1])


def test_nearest_stays_in_its_scene(device, points):
    centres, scenes = torch.rand(6, 2), torch.tensor([0, 0, 2, 2, 2, 3])
    distances = torch.cdist(points, centres)
    x, y, batch_x, batch_y = (each.to(device) for each in (points, centres, BATCH, scenes))
    assert_exactly(ops.nearest(x, y), distances.argmin(1))
    apart = BATCH[:, None] != scenes
    assert_exactly(ops.nearest(x, y, batch_x, batch_y), (distances + 9 * apart).argmin(1))
    with pytest.raises(ValueError, match=r"^nearest: every point of x .* of y .* got 3 without"):
        ops.nearest(x, y[:5], batch_x, batch_y[:5])
