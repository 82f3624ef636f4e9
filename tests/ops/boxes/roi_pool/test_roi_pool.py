import math
from functools import partial

import bevops
import pytest
import torch
from bevops import ArraySpec
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import assert_same, channel_counts, layouts, seeds
from tests.support.comparing import assert_agree, mostly_float64, results_with_gradients

REDUCTIONS = ["max", "sum", "mean"]
CUBE = torch.tensor([[0.0, 0, 0, 2, 2, 2, 0]])
scenes = st.fixed_dictionaries(
    {
        "batch": st.sampled_from([(), (1,), (3,)]),
        "points": st.sampled_from([1, 17, 60, 300]),
        "boxes": st.integers(1, 6),
        "channels": channel_counts,
        "dtype": mostly_float64,
    }
)
readings = st.fixed_dictionaries(
    {
        "format": st.sampled_from(["xyzwhdr", "xyzxyzr"]),
        "origin": st.sampled_from(["center", "bottom"]),
        "clockwise": st.booleans(),
        "degrees": st.booleans(),
    }
)


def scene(points, boxes, channels=2, batch=(), dtype=torch.float32, extent=2, **reading):
    """Boxes at any angle that overlap, some with negative sizes. Features are rich in ties."""
    real = torch.promote_types(dtype, torch.float32)
    first = extent * (torch.rand(*batch, boxes, 3, dtype=real) - 0.5)
    second = 3 * torch.randn_like(first) + (first if reading.get("format") == "xyzxyzr" else 0)
    angles = torch.randn_like(first[..., :1]) * (300 if reading.get("degrees") else 5)
    return [
        extent * 1.5 * (torch.rand(*batch, points, 5, dtype=real) - 0.5),
        (torch.randint(-20, 21, (*batch, points, channels)) / 8).to(dtype),
        torch.cat([first, second, angles], -1),
    ]


def check(device, name, inputs, options, layout=torch.clone):
    functions = (partial(getattr(module, name), **options) for module in (bevops, oracles))
    assert_agree(*functions, inputs, [0, 1] if name == "roi_point_pool" else [1], device, layout)


def on(device, *tensors):
    return [t.to(device) for t in tensors]


@settings(max_examples=20)
@given(seeds, scenes, readings, st.sampled_from([1, 5, 16, 70]), layouts)
def test_point_pool_matches_the_oracle(backend, seed, sizes, reading, count, layout):
    torch.manual_seed(seed)
    check(backend, "roi_point_pool", scene(**sizes, **reading), reading | {"count": count}, layout)


@settings(max_examples=25)
@given(
    seeds,
    scenes,
    readings,
    st.fixed_dictionaries(
        {
            "shape": st.tuples(*[st.integers(1, 3)] * 3),
            "reduce": st.sampled_from(REDUCTIONS),
            "max_points": st.sampled_from([None, None, 0, 1, 3]),
        }
    ),
    layouts,
)
def test_voxel_pool_matches_the_oracle(backend, seed, sizes, reading, options, layout):
    torch.manual_seed(seed)
    check(backend, "roi_voxel_pool", scene(**sizes, **reading), reading | options, layout)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("roi_point_pool", {"count": 40}),
        ("roi_voxel_pool", {"shape": 2}),
        ("roi_voxel_pool", {"shape": (1, 2, 1), "reduce": "mean", "max_points": 20}),
    ],
)
@pytest.mark.parametrize(("points", "boxes", "extent"), [(40_000, 9, 12), (1500, 130, 15)])
def test_large_scenes(device, name, options, points, boxes, extent):
    check(device, name, scene(points, boxes, extent=extent), options)


def test_membership_is_that_of_points_in_boxes(backend):
    """Many of these points are on a face, or within rounding of one."""
    steps = torch.arange(-1.5, 1.6, 0.5)
    points, boxes = torch.cartesian_prod(steps, steps, steps), CUBE.repeat(5, 1)
    boxes[:, 6] = torch.arange(5) * math.pi / 2
    points, boxes = on(backend, points, boxes)
    inside = bevops.points_in_boxes(points, boxes, all=True).T
    each_alone = torch.eye(len(points), device=backend)
    pooled, _ = bevops.roi_point_pool(points, each_alone, boxes, len(points))
    assert torch.equal(pooled[..., 3:].any(1), inside)
    cells = bevops.roi_voxel_pool(points, each_alone, boxes, 2, "sum")
    assert torch.equal(cells.sum((1, 2, 3)), inside.float())


def test_a_point_between_cells_takes_the_upper_one_and_the_top_face_the_last(backend):
    points = torch.tensor([[0.0, 0, 0], [-0.5, 0.5, 1], [0.5, -0.5, -1]])
    cells = bevops.roi_voxel_pool(*on(backend, points, torch.eye(3), CUBE), 2)[0]
    assert cells.movedim(-1, 0).nonzero()[:, 1:].tolist() == [[1, 1, 1], [0, 1, 1], [1, 0, 0]]


def test_more_than_256_cells_along_an_axis(device):
    points = torch.tensor([[0.999, 0, 0]])
    cells = bevops.roi_voxel_pool(*on(device, points, torch.ones(1, 1), CUBE), (1000, 1, 1))
    assert cells.flatten().nonzero().tolist() == [[999]]


@pytest.mark.parametrize("value", [-3.0, -math.inf, math.nan])
def test_a_maximum_is_true_and_its_gradient_goes_to_the_lowest_tie(backend, value):
    features = torch.tensor([[9.0], [value], [value]])
    points = torch.tensor([[5.0, 0, 0], [0, 0, 0], [0, 0, 0]])
    function = partial(bevops.roi_voxel_pool, shape=1)
    found = results_with_gradients(function, on(backend, points, features, CUBE), [1])
    assert_same([t.flatten() for t in found], [torch.tensor([value]), torch.tensor([0.0, 1, 0])])


@pytest.mark.parametrize(
    "pool",
    [partial(bevops.roi_point_pool, count=4), partial(bevops.roi_voxel_pool, shape=2)],
    ids=["points", "voxels"],
)
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_non_finite_points_and_boxes_take_no_part(backend, pool, bad):
    points, features, boxes = torch.rand(9, 3) - 0.5, torch.randn(9, 2), CUBE.repeat(8, 1)
    points[:3, 0], boxes[:7, 0] = 100, -100
    expected = results_with_gradients(pool, on(backend, points, features, boxes), [1])
    points[:3], features[:3], boxes[:] = 0, math.nan, CUBE
    points[:3].fill_diagonal_(bad)
    boxes[:7].fill_diagonal_(bad)
    actual = results_with_gradients(pool, on(backend, points, features, boxes), [1])
    assert_same(actual, on("cpu", *expected))


@pytest.mark.parametrize(
    ("batch", "points", "boxes", "channels", "count"),
    [(0, 3, 2, 2, 2), (1, 0, 2, 2, 2), (1, 3, 0, 2, 2), (1, 3, 2, 0, 2), (1, 3, 2, 2, 0)],
)
def test_empty_sizes(device, batch, points, boxes, channels, count):
    cloud, features = torch.zeros(batch, points, 3), torch.zeros(batch, points, channels)
    inputs = on(device, cloud, features, CUBE.expand(batch, boxes, 7))
    pooled, indices, grad = results_with_gradients(
        partial(bevops.roi_point_pool, count=count), inputs, [1]
    )
    assert_same([pooled], [torch.zeros(batch, boxes, count, 3 + channels)])
    assert (indices == -1).all() if points == 0 else (indices >= 0).all()
    cells, cell_grad = results_with_gradients(partial(bevops.roi_voxel_pool, shape=2), inputs, [1])
    assert_same([cells], [torch.zeros(batch, boxes, 2, 2, 2, channels)])
    assert grad.shape == cell_grad.shape == features.shape


def test_long_sums_do_not_drift(device):
    n = 300_000
    origin, tenth, cube = on(device, torch.zeros(1, 3), torch.full((1, 1), 0.1), CUBE)
    mean = bevops.roi_voxel_pool(origin.expand(n, 3), tenth.expand(n, 1), cube, 1, "mean")
    grad = bevops.roi_voxel_pool_backward(
        tenth.expand(n, 1, 1, 1, 1), origin, tenth, cube.expand(n, 7), 1, "sum"
    )
    assert [mean.item(), grad.item() / n] == pytest.approx([0.1, 0.1], rel=2e-5)


@pytest.mark.parametrize("name", ["roi_point_pool", "roi_voxel_pool", "roi_voxel_pool_backward"])
def test_memory_does_not_follow_boxes_times_points(name):
    points, boxes = 1_000_000, 100_000
    grad = [ArraySpec((boxes, 2, 2, 2, 4))] * name.endswith("backward")
    inputs = ArraySpec((points, 3)), ArraySpec((points, 4)), ArraySpec((boxes, 7))
    options = {"count": 16} if name == "roi_point_pool" else {"shape": [2, 2, 2]}
    platform = bevops.Platform(cores=4, fast_memory_bytes=1 << 20, vector_bytes=64)
    made = bevops.plan(name, *grad, *inputs, platform=platform, **options)
    assert made.workspace_bytes < 200 * (points + boxes)
