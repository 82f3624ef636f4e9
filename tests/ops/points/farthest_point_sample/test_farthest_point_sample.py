import bevops
import torch
from bevops.sweeps import simulate_sweep
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import layouts, seeds
from tests.support.clouds import clouds, offsets_of, real_types, scene_ids

sizes = st.sampled_from([0, 1, 17, 300, 3000])
dimensions = st.sampled_from([0, 1, 2, 3, 3, 3, 7])
counts = st.sampled_from([0, 1, 5, 40, 200])


@given(
    seeds, clouds, st.sampled_from([(), (0,), (2,)]), sizes, dimensions, counts, real_types, layouts
)
def test_matches_brute_force(backend, seed, cloud, batch, size, dimensions, count, dtype, layout):
    torch.manual_seed(seed)
    points = cloud(sum(batch or [1]) * size, dimensions).view(*batch, size, dimensions).to(dtype)
    start = seed % max(size, 1)
    picks = bevops.farthest_point_sample(layout(points.to(backend)), count, start=start)
    assert torch.equal(picks.cpu(), oracles.farthest_point_sample(points, count, start))


@given(seeds, clouds, sizes, real_types)
def test_each_scene_has_its_own_count_and_start(backend, seed, cloud, size, dtype):
    torch.manual_seed(seed)
    points, ptr = cloud(size, 3).to(dtype), offsets_of(scene_ids(size))
    counts, starts = torch.randint(0, 31, (6,)), (torch.rand(6) * ptr.diff()).long()
    picks = bevops.farthest_point_sample(
        points.to(backend), 30, ptr=ptr, counts=counts.to(backend), starts=starts.tolist()
    ).cpu()
    for scene, row in enumerate(picks):
        first, count = ptr[scene], int(counts[scene])
        expected = oracles.farthest_point_sample(
            points[first : ptr[scene + 1]], count, int(starts[scene])
        )
        assert torch.equal(row[:count], torch.where(expected < 0, -1, expected + first))
        assert (row[count:] == -1).all()


def test_a_sweep_matches_brute_force(backend):
    # Rounded to float16, as some data sets are, it is full of ties.
    points = torch.from_numpy(simulate_sweep()[::4]).half()
    picks = bevops.farthest_point_sample(points.to(backend), 1500)
    assert torch.equal(picks.cpu(), oracles.farthest_point_sample(points.float(), 1500))


def test_all_of_many_points_and_then_the_first_again(device):
    """Visiting every point for every pick would take minutes."""
    size = 300_000
    points = torch.rand(size, 3, device=device)
    points[-1] = 1e30
    picks = bevops.farthest_point_sample(points, size + 2, start=7).cpu()
    assert picks[:2].tolist() == [7, size - 1]
    assert torch.equal(picks[:size].sort().values, torch.arange(size))
    assert picks[size:].tolist() == [0, 0]
