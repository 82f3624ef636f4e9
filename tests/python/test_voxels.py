import math

import bevops
import numpy as np
import oracles
import pytest
import torch
from arrays import FLOATS, assert_close, channel_counts, layouts, seeds
from bevops.demo.sweeps import simulate_sweep
from clouds import clouds, offsets_of, scene_ids
from hypothesis import given
from hypothesis import strategies as st

PILLARS = (0.16, 0.16, 4), (0, -39.68, -3, 69.12, 39.68, 1)
grids = st.sampled_from(
    [
        ((0.5, 0.5, 0.5), (0, 0, 0, 5, 4, 3)),
        ((0.1, 0.3, 7), (-0.3, 0.6, -1, 5.1, 6, 6)),
        ((9, 9, 9), (0, 0, 0, 9, 9, 9)),
        ((1e-3, 1e-3, 1e-3), (-1000, -1000, -1000, 1010, 1010, 1010)),
        ((1e-8, 1, 1), (0, 0, 0, 20, 6, 6)),
    ]
)


def widened(tensor):
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def assert_same(actual, expected):
    for a, e in zip(actual, expected, strict=True):
        torch.testing.assert_close(a.cpu(), e, rtol=0, atol=0, equal_nan=True)


@given(
    seeds,
    clouds,
    st.sampled_from([0, 1, 30, 512, 2000]),
    st.sampled_from([3, 4, 5, 9]),
    grids,
    st.sampled_from([0, 1, 3, 40]),
    st.sampled_from([0, 1, 20, 2**62]),
    st.sampled_from([None, None, "ptr", "batch"]),
    st.sampled_from(FLOATS),
    layouts,
)
def test_voxelize_matches_a_plain_loop(
    backend, seed, cloud, count, columns, grid, max_points, max_voxels, scenes_by, dtype, layout
):
    torch.manual_seed(seed)
    points = cloud(count, columns).to(dtype)
    ids = scene_ids(count) if scenes_by else None
    scenes = {scenes_by: offsets_of(ids) if scenes_by == "ptr" else ids} if scenes_by else {}
    given = layout(points.to(backend))
    voxels, *rest = oracles.voxelize(widened(points), *grid, max_points, max_voxels, ids)
    assert_same(
        bevops.voxelize(given, *grid, max_points, max_voxels, **scenes), [voxels.to(dtype), *rest]
    )
    assert_same(
        [bevops.voxel_coords(given, *grid, **scenes)],
        [oracles.voxel_coords(widened(points), *grid, ids)],
    )


def test_cells_come_from_true_division(backend):
    """At these edges, multiplying by the reciprocal gives other cells."""
    points = torch.zeros(432, 3)
    points[:, 0] = torch.arange(432) * 0.16
    expected = oracles.voxel_coords(points, *PILLARS)
    assert (expected[:, 2] != (points[:, 0] * (1 / np.float32(0.16))).floor()).any()
    assert_same([bevops.voxel_coords(points.to(backend), *PILLARS)], [expected])


def cells_along_x(xs, low, high, size, device, dtype=torch.float32):
    points = torch.zeros(len(xs), 3, dtype=dtype)
    points[:, 0] = torch.tensor(xs, dtype=dtype)
    grid = (size, 1, 1), (low, 0, 0, high, 1, 1)
    cells = bevops.voxel_coords(points.to(device), *grid)[:, 2].tolist()
    listed = bevops.voxelize(points.to(device), *grid, 1, len(xs))[1][:, 2].tolist()
    assert listed == list(dict.fromkeys(cell for cell in cells if cell >= 0))
    return cells


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("low", "high", "size", "last"),
    [(-54, 54, 0.75, 143), (-54, 54, 0.075, 1439), (-51.2, 51.2, 0.2, 511), (-5, 3, 8, 0)],
)
def test_the_last_number_below_the_end_is_in_the_last_cell(backend, dtype, low, high, size, last):
    below = torch.tensor(high, dtype=dtype).nextafter(torch.tensor(low, dtype=dtype)).item()
    xs = [below, high + size / 100, math.inf, math.nan]
    assert cells_along_x(xs, low, high, size, backend, dtype) == [last, -1, -1, -1]


def test_a_grid_ends_with_its_cells(backend):
    below = np.nextafter(np.float32(54), np.float32(0)).item()
    assert cells_along_x([below, 54, 54.1], -54, 54.25, 0.75, backend) == [143, -1, -1]
    assert cells_along_x([53.9, below, 54], -54, 53.75, 0.75, backend) == [143, 143, -1]


@pytest.mark.parametrize("number", [float, np.float32])
@pytest.mark.parametrize(
    ("low", "high", "size", "count"),
    [
        (-2, 6.2, 0.4, 21),
        (-3, 5.4, 0.8, 11),
        (0, 0.35, 0.1, 4),
        (4000.1, 4000.35, 0.1, 3),
        (0.1, 0.15, 0.1, 1),
        (-2, 6.19999, 0.4, 20),
        (0, 20.49999, 1, 20),
    ],
)
def test_half_a_cell_counts_as_one(device, number, low, high, size, count):
    centres = [low + (cell + 0.5) * size for cell in (count - 1, count)]
    bounds = map(number, (low, high, size))
    assert cells_along_x(centres, *bounds, device) == [count - 1, -1]


def test_a_sweep_matches_a_plain_loop(device):
    points = torch.from_numpy(simulate_sweep())
    assert_same(
        bevops.voxelize(points.to(device), *PILLARS, 32, 3000),
        oracles.voxelize(points, *PILLARS, 32, 3000),
    )


def test_a_crowd_at_the_origin(device):
    points = torch.zeros(300_000, 4, device=device)
    points[:, 3] = torch.arange(len(points))
    voxels, coords, counts = bevops.voxelize(points, *PILLARS, 3, 10)
    assert (voxels[..., 3].tolist(), coords.tolist(), counts.tolist()) == (
        [[0, 1, 2]],
        [[0, 248, 0]],
        [3],
    )
    highest, _ = bevops.voxel_reduce(points, bevops.voxel_coords(points, *PILLARS))
    assert highest.tolist() == [[0, 0, 0, len(points) - 1]]


@given(
    seeds,
    st.sampled_from([0, 1, 30, 400]),
    channel_counts | st.sampled_from([0, 12, 300]),
    st.sampled_from([3, 4]),
    st.sampled_from(
        [(torch.int32, 1), (torch.int64, 1), (torch.int32, 2**29 + 1), (torch.int64, 2**61 + 1)]
    ),
    st.sampled_from(["max", "sum", "mean"]),
    st.sampled_from(FLOATS),
    layouts,
)
def test_reduce_and_its_gradient_match_a_plain_loop(
    backend, seed, count, channels, columns, spacing, reduce, dtype, layout
):
    torch.manual_seed(seed)
    index_type, step = spacing
    coords = torch.randint(0, 3, (count, columns), dtype=index_type) * step
    coords[torch.rand(coords.shape) < 0.05] = -2
    exact = torch.randint(-3, 4, (count, channels)).double().requires_grad_()
    expected = oracles.voxel_reduce(exact, coords, reduce, return_inverse=True)
    features = layout(exact.detach().to(backend, dtype)).requires_grad_()
    actual = bevops.voxel_reduce(features, layout(coords.to(backend)), reduce, return_inverse=True)
    assert_close(actual[0], expected[0])
    assert_same(actual[1:], expected[1:])

    grad = torch.randint(1, 9, expected[0].shape).double()
    actual[0].backward(layout(grad.to(backend, dtype)))
    expected[0].backward(grad)
    assert_close(features.grad, exact.grad)


@pytest.mark.parametrize("reduce", ["sum", "mean"])
@pytest.mark.parametrize("channels", [3, 40])
def test_a_crowded_voxel_does_not_drift(backend, reduce, channels):
    sizes = torch.tensor([3, 120_000, 1, 129, 2])
    coords = torch.arange(5).repeat_interleave(sizes)[torch.randperm(int(sizes.sum()))]
    corner = torch.tensor([4000.0, 2300, 0]).repeat(channels)[:channels]
    features = corner + torch.rand(len(coords), channels) / 2
    expected = torch.zeros(5, channels).double().index_add(0, coords, features.double())
    expected /= sizes[:, None] if reduce == "mean" else 1
    actual, _ = bevops.voxel_reduce(
        features.to(backend), coords[:, None].expand(-1, 3).to(backend), reduce
    )
    torch.testing.assert_close(actual.cpu().double(), expected, rtol=5e-7, atol=0)


def test_a_crowded_voxel_may_be_infinite_or_have_a_sum_that_is(backend):
    features = torch.tensor([1, 1e36], device=backend).repeat(5000, 1)
    features[7, 0] = math.inf
    coords = torch.zeros(5000, 3, dtype=torch.int32, device=backend)
    assert bevops.voxel_reduce(features, coords, "sum")[0].tolist() == [[math.inf, math.inf]]


def test_non_finite_features_stay_in_their_voxel(backend):
    values = [1, math.nan, math.nan, 9, -math.inf, -math.inf, math.inf, 2]
    features = torch.tensor(values, device=backend)[:, None].requires_grad_()
    coords = torch.tensor([0, 0, 0, 0, 1, 1, -1, 2], device=backend)[:, None].expand(-1, 3)
    highest, _ = bevops.voxel_reduce(features, coords)
    assert_same([highest.detach()[:, 0]], [torch.tensor([math.nan, -math.inf, 2])])
    highest.backward(torch.tensor([[math.inf], [2], [3]], device=backend))
    assert features.grad[:, 0].tolist() == [0, math.inf, 0, 0, 2, 0, 0, 3]


@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_second_derivatives(device, reduce):
    features = torch.randn(9, 2, dtype=torch.float64, device=device, requires_grad=True)
    coords = torch.tensor([0, 1, -1] * 3, device=device)[:, None].expand(-1, 3)
    assert torch.autograd.gradgradcheck(
        lambda t: bevops.voxel_reduce(t, coords, reduce)[0], features
    )
