"""The adapters beside the real torch_cluster."""

import inspect

import pytest
import torch
import torch_cluster
from bevops.compat import torch_cluster as ours
from torch.testing import assert_close

FLOWS = ["source_to_target", "target_to_source"]
UNCAPPED = {"max_num_neighbors": 1000}


def both(name, *arguments, **keywords):
    return [getattr(module, name)(*arguments, **keywords) for module in (ours, torch_cluster)]


def assert_same_edges(actual, expected):
    """Within one query, the real order is that of a k-d tree."""
    assert actual.numel()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert sorted(actual.T.tolist()) == sorted(expected.T.tolist())


@pytest.fixture(params=[(), (3,), (20,)], ids=str)
def points(request):
    scale = request.param[0] ** -0.5 if request.param else 1
    return scale * torch.rand(2, 300, *request.param)


@pytest.fixture(params=[False, True], ids=["one scene", "scenes"])
def batch(request):
    return torch.tensor([0] * 100 + [2] * 197 + [3] * 3) if request.param else None


@pytest.mark.parametrize("name", ours.__all__)
def test_argument_names_and_defaults(name):
    actual, expected = (
        [(each.name, each.default) for each in inspect.signature(function).parameters.values()]
        for function in (getattr(ours, name), getattr(torch_cluster, name))
    )
    assert actual == expected


def test_radius(points, batch):
    assert_same_edges(*both("radius", *points, 0.35, batch, batch, **UNCAPPED))


def test_the_default_cap_keeps_as_many(points, batch):
    actual, expected = both("radius", *points, 0.4, batch, batch)
    assert_close(actual[0], expected[0])


def test_knn(points, batch):
    assert_close(*both("knn", *points, 5, batch_x=batch, batch_y=batch))


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("loop", [False, True])
def test_graphs(points, batch, loop, flow):
    assert_same_edges(*both("radius_graph", points[0], 0.35, batch, loop, flow=flow, **UNCAPPED))
    assert_close(*both("knn_graph", points[0], 5, batch, loop, flow))


@pytest.mark.parametrize(
    "ratio", [None, 0.07, 0.1, 0.3, 1.0, 1.5, torch.tensor([0.5, 0.25])], ids=str
)
def test_fps(points, ratio):
    for scenes in ({"batch": torch.arange(300).ge(100).long()}, {"ptr": [0, 100, 300]}):
        assert_close(*both("fps", points[0], ratio=ratio, random_start=False, **scenes))


def test_fps_on_uneven_scenes():
    batch = torch.repeat_interleave(torch.tensor([4] * 100 + [2000, 70, 1]))
    assert_close(*both("fps", torch.rand(len(batch), 3), batch, 0.5, False))


def test_float_ids_and_a_negative_cap(points):
    ids = torch.linspace(0, 2.5, 300)
    assert_same_edges(*both("radius", *points, 0.4, ids, ids, -1))


def test_integer_points():
    points = torch.randint(20, (200, 2))
    assert_same_edges(*both("radius", points, points, 2.5, **UNCAPPED))


def test_empty_input():
    assert_close(*both("radius", torch.empty(0), torch.rand(3, 2), 1.0))
    assert_close(*both("knn", torch.rand(3, 2), torch.empty(0), 2))
    assert_close(*both("knn_graph", torch.empty(0, 2), 2))
    assert_close(*both("radius_graph", torch.empty(0, 2), 1.0))


@pytest.mark.parametrize("bounded", [False, True])
def test_grid_cluster(points, bounded):
    size = torch.full([points[0, 0].numel()], 0.3)
    assert_close(*both("grid_cluster", points[0], size, *[-size, 4 * size] * bounded))


def test_nearest(points, batch):
    """In float32, the real one loses digits to the scene, which it adds as a coordinate."""
    assert_close(*both("nearest", *points.double(), batch, batch))
