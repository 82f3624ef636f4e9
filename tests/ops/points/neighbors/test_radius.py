import math

import bevops
import numpy as np
import pytest
import torch
from bevops.sweeps import simulate_sweep
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from tests.support import oracles
from tests.support.arrays import layouts, seeds
from tests.support.clouds import clouds, offsets_of, on, real_types, scene_ids


def check_against_brute_force(device, x, y, r, layout=torch.clone, by_offsets=(), **options):
    expected = oracles.radius(x, y, r, **options)
    for side in by_offsets:
        options[f"ptr_{side}"] = offsets_of(options.pop(f"batch_{side}")).int()
    options = {
        k: layout(v.to(device)) if isinstance(v, torch.Tensor) else v for k, v in options.items()
    }
    x, y = layout(x.to(device)), layout(y.to(device))
    assert torch.equal(bevops.radius(x, y, r, **options).cpu(), expected)

    if options.get("max_num_neighbors") is not None:
        indices, counts = (t.cpu() for t in bevops.radius_padded(x, y, r, **options))
        assert torch.equal(counts, torch.bincount(expected[0], minlength=len(y)))
        used = torch.arange(options["max_num_neighbors"]) < counts[:, None]
        assert torch.equal(indices[used], expected[1])
        assert (indices[~used] == -1).all()


@settings(max_examples=120)
@given(
    seeds,
    clouds,
    st.tuples(*[st.sampled_from([0, 1, 17, 100, 700, 1500])] * 2),
    st.sampled_from([0, 1, 2, 2, 3, 3, 4, 9, 20]),
    st.sampled_from([0.0, 0.3, 0.5, 1.5, 2.5, 9.0, math.inf]),
    st.sampled_from([None, 0, 1, 5, 40, 2000]),
    st.sampled_from(["first", "nearest"]),
    st.sampled_from([None, None, "", "x", "y", "xy"]),
    st.sampled_from([torch.float32, torch.float64]),
    layouts,
)
def test_matches_brute_force(
    backend, seed, cloud, counts, dimensions, r, cap, keep, by_offsets, dtype, layout
):
    torch.manual_seed(seed)
    x, y = (cloud(count, dimensions).to(dtype) for count in counts)
    options = {"max_num_neighbors": cap, "keep": keep}
    if by_offsets is not None:
        # Scenes 1 and 5 are empty, and each side has one that the other lacks.
        for name, count, ids in zip(
            ("batch_x", "batch_y"), counts, ([0, 2, 3], [0, 3, 4]), strict=True
        ):
            options[name] = scene_ids(count, ids)
    check_against_brute_force(backend, x, y, r, layout, by_offsets or (), **options)


@given(
    seeds,
    clouds,
    st.sampled_from([0, 1, 17, 100, 700]),
    st.sampled_from([0, 2, 3, 5]),
    st.sampled_from([0.0, 0.5, 1.5, math.inf]),
    st.sampled_from([None, 0, 1, 5, 16, 99]),
    st.sampled_from(["first", "nearest"]),
    st.booleans(),
    st.booleans(),
    real_types,
)
def test_graph_matches_brute_force(
    backend, seed, cloud, count, dimensions, r, cap, keep, loop, in_scenes, dtype
):
    torch.manual_seed(seed)
    x = cloud(count, dimensions).to(dtype)
    options = {"max_num_neighbors": cap, "keep": keep, "loop": loop}
    options["batch"] = scene_ids(count) if in_scenes else None
    edges = bevops.radius_graph(x.to(backend), r, **on(backend, options))
    assert torch.equal(edges.cpu(), oracles.radius_graph(x, r, **options))


def test_the_boundary_is_rounded_in_the_points_type(backend):
    angles = torch.rand(3000, dtype=torch.float64) * 7
    ring = torch.stack([0.7 * angles.cos(), 0.42 * angles.sin(), 0.56 * angles.sin()], 1).float()
    centre = torch.zeros(1, 3)
    assert 100 < oracles.radius(ring, centre, 0.7).shape[1] < 2700
    check_against_brute_force(backend, ring, centre, 0.7)
    check_against_brute_force(backend, centre, ring, 0.7)


def test_half_points_are_widened_and_mixed_types_promoted(backend):
    x, y = torch.rand(200, 2).half(), torch.rand(50, 2, dtype=torch.float64)
    assert torch.equal(
        bevops.radius(x.to(backend), x.to(backend), 0.1).cpu(),
        oracles.radius(x.float(), x.float(), 0.1),
    )
    assert torch.equal(
        bevops.radius(x.to(backend), y.to(backend), 0.1).cpu(), oracles.radius(x.double(), y, 0.1)
    )


def test_thousands_of_scenes_and_huge_ids(backend):
    points = torch.rand(4000, 2)
    ids = torch.arange(4000) // 2 * 10**15
    check_against_brute_force(backend, points, points, 0.5, batch_x=ids, batch_y=ids)


@pytest.mark.parametrize(("cap", "keep"), [(None, "first"), (16, "first"), (16, "nearest")])
def test_a_sweep_matches_scipy(backend, cap, keep):
    points = simulate_sweep()[::2].astype(np.float64)
    found = cKDTree(points).query_ball_point(points[::7], 0.3, return_sorted=True)
    tensor = torch.from_numpy(points).to(backend)
    edges = bevops.radius(tensor, tensor, 0.3, max_num_neighbors=cap, keep=keep).cpu()
    if keep == "nearest":
        found = [
            np.sort(np.array(near)[((points[near] - query) ** 2).sum(1).argsort()[:cap]])
            for query, near in zip(points[::7], found, strict=True)
        ]
    assert np.array_equal(
        edges[1, edges[0] % 7 == 0], np.concatenate([near[:cap] for near in found])
    )


# A quadratic search of these would take hours, and a scratch array of Ny * cap would not fit.
MANY = 300_000


@pytest.mark.parametrize("keep", ["first", "nearest"])
def test_duplicates_and_an_outlier_under_a_cap(device, keep):
    points = torch.zeros(MANY, 3, device=device)
    points[-1] = 1e30
    edges = bevops.radius(points, points, 1.0, max_num_neighbors=2, keep=keep)
    assert edges[1].tolist() == [0, 1] * (MANY - 1) + [MANY - 1]


def test_a_radius_that_covers_everything_under_a_cap(device):
    points = torch.rand(MANY, 3, device=device)
    assert bevops.radius(points, points, 10.0, max_num_neighbors=2)[1].tolist() == [0, 1] * MANY
    points[0] = 1e15
    nearest = bevops.radius(points, points, 1e18, max_num_neighbors=1, keep="nearest")
    assert torch.equal(points[nearest[1]], points)


def test_a_huge_cap_costs_nothing(device):
    points = torch.arange(MANY, device=device).float()[:, None]
    assert torch.equal(
        bevops.radius(points, points, 0.5, max_num_neighbors=2**62)[1], points[:, 0].long()
    )
