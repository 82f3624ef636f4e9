import bevops
import pytest
import torch
from bevops.sweeps import simulate_sweep
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import assert_same, layouts, seeds
from tests.support.clouds import clouds, of_every_scale, offsets_of, on, real_types, scene_ids

counts = st.sampled_from([0, 1, 17, 100, 600])
dimensions = st.sampled_from([0, 1, 2, 3, 3, 3, 5, 20])
ks = st.sampled_from([0, 1, 3, 8, 16, 20, 33, 50, 130, 2**62])
widths = st.sampled_from([0, 1, 3, 8, 16, 20, 33, 130, 700])


@given(seeds, clouds, counts, counts, dimensions, ks, st.booleans(), real_types, layouts)
def test_matches_brute_force(
    backend, seed, cloud, points, queries, dimensions, k, in_scenes, dtype, layout
):
    torch.manual_seed(seed)
    x, y = (cloud(count, dimensions).to(dtype) for count in (points, queries))
    ids = (scene_ids(points), scene_ids(queries, (0, 3, 4))) if in_scenes else ()
    scenes = {"ptr_x": offsets_of(ids[0]), "batch_y": ids[1]} if in_scenes else {}
    edges = bevops.knn(layout(x.to(backend)), layout(y.to(backend)), k, **on(backend, scenes))
    assert torch.equal(edges.cpu(), oracles.knn(x, y, k, *ids))


@settings(max_examples=30)
@given(seeds, clouds, counts, counts, dimensions, widths, st.booleans(), real_types, layouts)
def test_padded_matches_brute_force(
    backend, seed, cloud, points, queries, dimensions, k, in_scenes, dtype, layout
):
    torch.manual_seed(seed)
    x, y = (cloud(count, dimensions).to(dtype) for count in (points, queries))
    ids = (scene_ids(points), scene_ids(queries, (0, 3, 4))) if in_scenes else ()
    scenes = {"batch_x": ids[0], "ptr_y": offsets_of(ids[1])} if in_scenes else {}
    found = bevops.knn_padded(
        layout(x.to(backend)), layout(y.to(backend)), k, **on(backend, scenes)
    )
    assert_same(found, oracles.knn_padded(x, y, k, *ids))


@given(seeds, clouds, counts, dimensions, ks, st.booleans(), st.booleans(), real_types)
def test_graph_matches_brute_force(
    backend, seed, cloud, count, dimensions, k, loop, in_scenes, dtype
):
    torch.manual_seed(seed)
    x = cloud(count, dimensions).to(dtype)
    options = {"batch": scene_ids(count) if in_scenes else None, "loop": loop}
    edges = bevops.knn_graph(x.to(backend), k, **on(backend, options))
    assert torch.equal(edges.cpu(), oracles.knn_graph(x, k, **options))


def test_one_array_in_other_scenes_for_each_side(backend):
    points, ids_x, ids_y = torch.rand(300, 3), scene_ids(300), scene_ids(300, (0, 0, 3))
    given = points.to(backend)
    edges = bevops.knn(given, given, 4, batch_x=ids_x, batch_y=ids_y)
    assert torch.equal(edges.cpu(), oracles.knn(points, points, 4, ids_x, ids_y))


@pytest.mark.parametrize("k", [16, 150])
def test_a_sweep_matches_brute_force(backend, k):
    # Rounded to float16, as some data sets are, it is full of ties.
    points = torch.from_numpy(simulate_sweep()[::3]).half()
    given = points.to(backend)
    found = bevops.knn(given, given, k)[1].view(-1, k)[::301].cpu()
    assert torch.equal(found.ravel(), oracles.knn(points.float(), points[::301].float(), k)[1])


# A quadratic search of these would take hours.
MANY = 300_000


def test_duplicates_and_an_outlier(device):
    points = torch.zeros(MANY, 3, device=device)
    points[-1] = 1e30
    assert bevops.knn_graph(points, 2)[0].tolist() == [1, 2, 0, 2] + [0, 1] * (MANY - 2)


def test_points_of_every_scale(device):
    points = of_every_scale(MANY, 3).double().to(device)
    assert torch.equal(bevops.knn(points, points, 1)[1].cpu(), torch.arange(MANY))
