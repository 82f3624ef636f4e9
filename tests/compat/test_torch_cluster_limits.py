"""torch_cluster's names on half types and uneven scenes, and beside a broken real library."""

import bevops
import pytest
import torch
from bevops.compat import torch_cluster

from tests.support import oracles


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_cosine_neighbours_of_half_points_are_those_of_the_same_floats(device, dtype):
    points = (1 + torch.rand(200, 3, device=device)).to(dtype)
    points[0] = 0
    actual, expected = (torch_cluster.knn(x, x, 3, cosine=True) for x in (points, points.float()))
    assert torch.equal(actual, expected)


@pytest.mark.parametrize("random_start", [False, True])
def test_fps_does_not_pad_scenes_to_the_largest(device, monkeypatch, random_start):
    slots, sample = [], bevops.farthest_point_sample

    def counted(*arguments, **options):
        picks = sample(*arguments, **options)
        slots.append(picks.numel())
        return picks

    monkeypatch.setattr(bevops, "farthest_point_sample", counted)
    sizes = torch.tensor([4] * 50 + [800, 0, 60, 500] + [1, 4] * 25)
    points, batch = torch.rand(sizes.sum(), 3), torch.repeat_interleave(sizes)
    picks = torch_cluster.fps(points.to(device), batch.to(device), 0.5, random_start).cpu()
    assert sum(slots) <= 4 * len(picks)
    assert len(slots) == 3

    for scene, found in enumerate(picks.split(((sizes + 1) // 2).tolist())):
        found = found - sizes[:scene].sum()
        start = found[0] if random_start and len(found) else 0
        assert found.equal(oracles.farthest_point_sample(points[batch == scene], len(found), start))


def test_a_library_built_for_another_cuda_is_replaced(tmp_path, in_new_process):
    (tmp_path / "torch_cluster.py").write_text("raise RuntimeError('different CUDA versions')")
    program = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        from bevops.compat import torch_cluster as adapter
        adapter.install()
        import torch_cluster
        print(torch_cluster.knn is adapter.knn)
    """
    assert in_new_process(program) == "True"
