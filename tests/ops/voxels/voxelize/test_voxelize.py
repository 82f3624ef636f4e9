import math

import bevops
import numpy as np
import pytest
import torch
from bevops.sweeps import simulate_sweep
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_same, layouts, seeds
from tests.support.clouds import clouds, offsets_of, scene_ids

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


@settings(max_examples=40)
@given(
    seeds,
    clouds,
    st.sampled_from([0, 1, 30, 600]),
    st.sampled_from([3, 5]),
    grids,
    st.sampled_from([0, 1, 3, 40]),
    st.sampled_from([0, 1, 20, 700]),
    st.booleans(),
    st.sampled_from(FLOATS),
    layouts,
)
def test_padded_matches_a_plain_loop(
    device, seed, cloud, count, columns, grid, max_points, max_voxels, in_scenes, dtype, layout
):
    torch.manual_seed(seed)
    points = cloud(count, columns).to(dtype)
    ptr = offsets_of(scene_ids(count)) if in_scenes else None
    voxels, *rest = oracles.voxelize_padded(widened(points), *grid, max_points, max_voxels, ptr)
    found = bevops.voxelize_padded(
        layout(points.to(device)), *grid, max_points, max_voxels, ptr=ptr
    )
    assert_same(found, [voxels.to(dtype), *rest])


def test_a_batch_of_no_scenes_has_no_padded_rows(device):
    *found, count = bevops.voxelize_padded(torch.ones(0, 4, device=device), *PILLARS, 2, 9, ptr=[0])
    assert [each.shape for each in found] == [(0, 2, 4), (0, 4), (0,)]
    assert count == 0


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
