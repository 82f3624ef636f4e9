"""Whole models on the real libraries and, after `install()`, on bevops."""

import subprocess
import sys
from functools import partial

from numpy.linalg import norm
from sides import both_sides
from torch.testing import assert_close
from workloads import SECOND, PointNet, PointPillars, fcos3d


def assert_unchanged(libraries, build):
    with both_sides(libraries, build) as run:
        for step in ("train", "infer"):
            (before, _), (after, _) = run(step)
            assert_close(after, before, rtol=1e-3, atol=1e-4)


def test_pointpillars(sweep):
    assert_unchanged("mmcv", partial(PointPillars, sweep))


def test_second(sweep):
    """Rounding flips a few ReLUs of the dense layers, and reorders boxes of nearly equal scores."""
    # spconv's CPU build is right on one thread only.
    with both_sides("mmcv spconv", partial(PointPillars, sweep[::4], SECOND), threads=1) as run:
        (before, _), (after, _) = run("train")
        assert_close(after["loss"], before["loss"], rtol=1e-4, atol=0)
        assert all(norm(after[name] - each) < 0.02 * norm(each) for name, each in before.items())
        (before, _), (after, _) = run("infer")
        assert_close(after["scores"], before["scores"], rtol=1e-3, atol=0)


def test_fcos3d(sweep):
    assert_unchanged("mmcv", partial(fcos3d, sweep, (128, 192)))


def test_pointnet(sweep):
    # A cap that binds would keep other neighbours.
    assert_unchanged("torch_cluster", partial(PointNet, sweep[::8], len(sweep)))


def test_the_real_libraries_keep_their_other_operators():
    program = """
import torch
from bevops.compat import mmcv as our_mmcv, torch_cluster as our_cluster
our_mmcv.install()
our_cluster.install()
from mmcv.ops import batched_nms, nms_rotated
from torch_cluster import graclus_cluster
from torch_cluster.knn import knn
assert (nms_rotated, knn) == (our_mmcv.nms_rotated, our_cluster.knn)
boxes, scores = torch.tensor([[0.0, 0, 1, 1]] * 2), torch.tensor([0.1, 0.2])
print(batched_nms(boxes, scores, torch.zeros(2), {"type": "soft_nms"})[1].tolist())
print(graclus_cluster(torch.tensor([0, 1]), torch.tensor([1, 0])).tolist())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["[1]", "[0, 0]"]
