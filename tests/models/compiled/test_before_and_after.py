"""Whole models on the real libraries and, after `install()`, on bevops."""

import subprocess
import sys
from functools import partial

from sides import both_sides
from torch.testing import assert_close
from workloads import PointNet, PointPillars


def assert_unchanged(library, build):
    with both_sides(library, build) as run:
        for step in ("train", "infer"):
            (before, _), (after, _) = run(step)
            assert_close(after, before, rtol=1e-3, atol=1e-4)


def test_pointpillars(sweep):
    assert_unchanged("mmcv", partial(PointPillars, sweep))


def test_pointnet(sweep):
    # A cap that binds would keep other neighbours.
    assert_unchanged("torch_cluster", partial(PointNet, sweep[::8], len(sweep)))


def test_the_real_libraries_keep_their_other_operators():
    program = """
import torch
from bevops.compat import mmcv as our_mmcv, torch_cluster as our_cluster
our_mmcv.install()
our_cluster.install()
from mmcv.ops import nms, nms_rotated
from torch_cluster import grid_cluster
from torch_cluster.knn import knn
assert (nms_rotated, knn) == (our_mmcv.nms_rotated, our_cluster.knn)
print(nms(torch.tensor([[0.0, 0, 1, 1]] * 2), torch.tensor([0.1, 0.2]), 0.5)[1].tolist())
print(grid_cluster(torch.tensor([[0.0], [5]]), torch.tensor([2.0])).tolist())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["[1]", "[0, 2]"]
