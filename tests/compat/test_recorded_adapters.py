"""The adapters freeze no size and no count in a program that is exported or traced."""

import pytest
import torch
from bevops.compat import mmcv, torch_cluster
from bevops.compat.mmcv import kernels

from tests.support.recorders import assert_follows, exported, traced

every_recorder = pytest.mark.parametrize("record", [exported, traced])


@every_recorder
@pytest.mark.parametrize(
    "function",
    [
        lambda points, centres: mmcv.knn(3, points, centres),
        lambda points, centres: mmcv.three_nn(centres, points),
        lambda points, centres: mmcv.ball_query(0, 0.5, 3, points, centres),
        lambda points, centres: mmcv.furthest_point_sample(points, centres.shape[1]),
    ],
    ids=["knn", "three_nn", "ball_query", "furthest_point_sample"],
)
def test_searches_in_batches(function, record, device):
    # The last scenes are too small for three neighbours.
    calls = [
        [torch.rand(batch, count, 3, device=device) for count in counts]
        for batch, *counts in ((2, 11, 5), (4, 17, 7), (3, 2, 6))
    ]
    assert_follows(record, function, *calls)


def ids(*sizes):
    return torch.repeat_interleave(torch.tensor(sizes))


@every_recorder
@pytest.mark.parametrize(
    ("keyword", "first", "second"),
    [
        ("ratio", torch.tensor(0.25), torch.tensor(0.5)),
        ("batch", ids(4, 7), ids(9, 0, 2, 19)),
        ("ptr", torch.tensor([0, 4, 11]), torch.tensor([2, 9, 9, 25])),
    ],
    ids=["ratio", "batch", "ptr"],
)
def test_fps(keyword, first, second, record, device):
    def sample(points, given):
        return torch_cluster.fps(points, random_start=False, **{keyword: given})

    calls = [(torch.rand(n, 3), given) for n, given in ((11, first), (30, second))]
    assert_follows(record, sample, *([t.to(device) for t in call] for call in calls))


@every_recorder
def test_fps_with_a_random_start_and_a_ratio_for_each_scene(record, device):
    inputs = [t.to(device) for t in (torch.rand(11, 3), ids(4, 7), torch.tensor([0.5, 0.25]))]
    picks = record(lambda *given: torch_cluster.fps(*given), inputs)(*inputs)
    assert inputs[1][picks].tolist() == [0, 0, 1, 1]


def test_exported_fps_refuses_unsorted_ids():
    points = torch.rand(11, 3)
    program = exported(torch_cluster.fps, (points, ids(4, 7)))
    with pytest.raises(RuntimeError, match="fps: batch must be sorted"):
        program(points, ids(4, 7).flip(0))


@every_recorder
def test_knn_of_torch_cluster(record, device):
    calls = [
        [t.to(device) for t in (torch.rand(sum(x), 3), torch.rand(sum(y), 3), ids(*x), ids(*y))]
        for x, y in (((4, 7), (2, 3)), ((9, 2, 6), (1, 4, 3)))
    ]
    assert_follows(record, lambda x, y, *scenes: torch_cluster.knn(x, y, 3, *scenes), *calls)


@every_recorder
def test_voxel_kernels(record, device):
    """As mmdetection3d calls them. The range along x is 20.5 cells."""

    def voxelize(points):
        grid = torch.tensor([0.4, 4.0, 4.0]), torch.tensor([-2, 0, 0, 6.2, 8, 8])
        voxels, count = points.new_zeros(40, 2, 4), torch.zeros((), dtype=torch.long)
        coords, sizes, cells = (
            points.new_zeros(shape, dtype=torch.int32)
            for shape in ((40, 3), (40,), (points.shape[0], 3))
        )
        kernels.hard_voxelize_forward(points, *grid, voxels, coords, sizes, count, 2, 40)
        kernels.dynamic_voxelize_forward(points, *grid, cells)
        return voxels, coords, sizes, count, cells

    calls = [[8 * torch.rand(n, 4, device=device)] for n in (11, 300)]
    assert_follows(record, voxelize, *calls)
