"""Voxels, and the modules that depend on what else a checkout holds."""

import cmath
import importlib
import shutil
import sys
import types
from importlib.machinery import EXTENSION_SUFFIXES

import pytest
import torch
from bevops.compat import mmcv
from bevops.compat.extensions import dsvt, finder
from bevops.compat.extensions.finder import ExtensionFinder
from bevops.compat.extensions.table import Extension

from tests.support import oracles
from tests.support.arrays import assert_close

VOXELS = "mmdet3d.ops.voxel.voxel_layer"
GRID = [0.5, 0.25, 1], [0, 0, 0, 2, 1, 2]


def write(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.fixture
def tmp_path(tmp_path):
    """The importing package, which has neighbours."""
    return tmp_path / "ops/package"


@pytest.mark.parametrize(
    ("files", "columns"),
    [
        ({}, [0, 1, 2]),
        ({"../bev_pool/__init__.py": ""}, [2, 1, 0]),
        ({"src/voxelization_cpu.cpp": "coor[j] = c;"}, [2, 1, 0]),
        ({"src/voxelization_cpu.cpp": "reversed", "../bev_pool/__init__.py": ""}, [0, 1, 2]),
    ],
)
def test_voxels_have_their_checkouts_order(kernels, tmp_path, files, columns):
    for name, text in files.items():
        write(tmp_path / name, text)
    module, points = kernels(VOXELS), 2.2 * torch.rand(60, 4)
    rooms = torch.zeros(50, 2, 4), torch.zeros(50, 3).int(), torch.zeros(50).int()
    count = module.hard_voxelize(points, *rooms, *GRID, 2, 50, 3, True)
    voxels, coords, counts = oracles.voxelize(points, *GRID, 2, 50)
    for room, expected in zip(rooms, (voxels, coords[:, columns], counts), strict=True):
        assert_close(room[:count], expected)
    cells = torch.zeros(60, 3).int()
    module.dynamic_voxelize(points, cells, *GRID, 3)
    assert_close(cells, oracles.voxel_coords(points, *GRID)[:, columns])


def test_points_are_reduced_in_voxels(kernels):
    module, features = kernels(VOXELS), torch.randn(30, 2, requires_grad=True)
    cells, room = torch.randint(-1, 2, (30, 3)).int(), torch.zeros(30, 2)
    reduced, coords, *saved = module.dynamic_point_to_voxel_forward(features, cells, "mean")
    expected, expected_coords = oracles.voxel_reduce(features, cells, "mean")
    assert_close(reduced, expected)
    assert_close(coords, expected_coords)
    module.dynamic_point_to_voxel_backward(room, reduced, features, reduced, *saved, "mean")
    assert_close(room, torch.autograd.grad(expected, features, expected)[0])


def test_dsvt_ranks_rows_within_groups(kernels):
    groups, out = torch.randint(5, (40,)), torch.full((40,), -1)
    kernels("projects.DSVT.dsvt.ops.ingroup_inds.ingroup_inds_cuda").forward(groups, out)
    assert out.tolist() == [(groups[:row] == groups[row]).sum() for row in range(40)]


def test_the_old_sparse_package_becomes_mmcvs(load, tmp_path, monkeypatch):
    registered = {}
    layers = types.SimpleNamespace(
        register_module=lambda name, force, module: registered.update({name: module})
    )
    monkeypatch.setitem(sys.modules, "mmcv.cnn", types.SimpleNamespace(CONV_LAYERS=layers))
    assert ExtensionFinder().find_spec("mmdet3d.ops.spconv", [str(tmp_path)]) is None
    write(tmp_path / "spconv/structure.py")
    package = load("mmdet3d.ops.spconv")
    assert package.conv.SubMConv3d is registered["SubMConv3d"] is mmcv.SubMConv3d
    assert package.SparseConvTensor is mmcv.SparseConvTensor


def test_boxes_of_another_convention_are_not_served(tmp_path):
    write(tmp_path / "../roipoint_pool3d/__init__.py")
    name = "mmdet3d.ops.roiaware_pool3d.roiaware_pool3d_ext"
    assert ExtensionFinder().find_spec(name, [str(tmp_path)]) is None


def test_openpcdet_gets_a_version_unless_it_has_one(load, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pcdet", types.ModuleType("pcdet"))
    assert load("pcdet.version").__version__ == "0+unbuilt"
    write(tmp_path / "version.py")
    assert ExtensionFinder().find_spec("pcdet.version", [str(tmp_path)]) is None


def test_a_compiled_module_serves_the_rest_if_it_loads(load, tmp_path, monkeypatch):
    write(tmp_path / f"ingroup_inds_cuda{EXTENSION_SUFFIXES[0]}", "built for another PyTorch")
    assert load("ops.ingroup_inds.ingroup_inds_cuda").__all__ == ["forward"]

    compiled = getattr(cmath, "__file__", None) or pytest.skip("cmath is built into Python")
    shutil.copy(compiled, tmp_path)
    monkeypatch.setattr(finder, "EXTENSIONS", [Extension("ops.cmath", "dsvt")])
    monkeypatch.setattr(finder, "_NAMES", {"cmath"})
    monkeypatch.setattr(dsvt, "cmath", {"sqrt": lambda number: "served"}, raising=False)
    importlib.invalidate_caches()
    module = load("ops.cmath")
    assert (module.sqrt(4), module.exp(0)) == ("served", 1)
