"""The searches with very many neighbours, or very many axes."""

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import seeds
from tests.support.clouds import clouds, on, real_types, scene_ids


@settings(max_examples=20)
@given(
    seeds,
    clouds,
    st.sampled_from([1, 5]),
    st.sampled_from([1024, 1500, 2**62]),
    st.booleans(),
    real_types,
)
def test_knn_of_most_points(backend, seed, cloud, queries, k, in_scenes, dtype):
    torch.manual_seed(seed)
    x, y = (cloud(count, 3).to(dtype) for count in (4000, queries))
    ids = (scene_ids(len(x)), scene_ids(queries, (0, 3, 4))) if in_scenes else ()
    scenes = dict(zip(("batch_x", "batch_y"), ids, strict=False))
    edges = bevops.knn(x.to(backend), y.to(backend), k, **on(backend, scenes))
    assert torch.equal(edges.cpu(), oracles.knn(x, y, k, *ids))


@pytest.mark.parametrize(("k", "values"), [(1024, 1), (1024, 9), (1099, 9)])
def test_a_graph_of_most_points_leaves_out_the_point_among_its_duplicates(backend, k, values):
    x = torch.randint(values, (1100, 2)).float()
    assert torch.equal(bevops.knn_graph(x.to(backend), k).cpu(), oracles.knn_graph(x, k))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("cap", [None, 7])
@pytest.mark.parametrize("scale", ["subnormal", "one", "overflowing"])
def test_radius_keeps_its_rounding_in_many_dimensions(backend, dtype, cap, scale):
    limits = torch.finfo(dtype)
    r = {"subnormal": limits.tiny / 1000, "one": 1, "overflowing": limits.max}[scale] ** 0.5
    # Every distance is r but for rounding, where a fused sum and the plain one often disagree.
    x = torch.nn.functional.normalize(torch.randn(500, 64, dtype=torch.float64)).mul(r).to(dtype)
    y = torch.zeros(11, 64, dtype=dtype)
    expected = oracles.radius(x, y, r, max_num_neighbors=cap)
    assert 0 < expected.shape[1] < len(x) * len(y)
    found = bevops.radius(x.to(backend), y.to(backend), r, max_num_neighbors=cap)
    assert torch.equal(found.cpu(), expected)
