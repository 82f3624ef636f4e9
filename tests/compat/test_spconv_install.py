"""The ways in which well-known code bases find spconv, after `install()`."""

import importlib.util
import pickle
import sys
import types

import numpy as np
import pytest
from bevops.compat import spconv as adapter


@pytest.fixture(autouse=True)
def _forgotten_afterwards():
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] in ("spconv", "cumm")]:
        del sys.modules[name]
    adapter.install.cache_clear()


def test_the_version_and_constants_need_only_a_bare_import():
    adapter.install()
    adapter.install()
    import spconv

    assert importlib.util.find_spec("spconv")
    assert float(spconv.__version__[2:]) >= 2.2
    assert spconv.__version__ >= "2.0.0"
    spconv.constants.SPCONV_USE_DIRECT_TABLE = False
    assert not hasattr(spconv, "SparseConv3d")


def test_every_name_is_where_spconv_has_it():
    adapter.install()
    import spconv.pytorch as spconv
    from spconv.core import ConvAlgo
    from spconv.pytorch import ops
    from spconv.pytorch.utils import PointToVoxel

    for name in set(adapter.__all__) - set(adapter.utils.__all__):
        assert getattr(spconv, name) is getattr(adapter, name)
    assert (ConvAlgo, PointToVoxel) == (adapter.ConvAlgo, adapter.PointToVoxel)
    layer = spconv.SparseInverseConv2d(1, 1, 3, indice_key="a")
    assert isinstance(layer, spconv.conv.SparseConvolution)
    assert spconv.modules.is_spconv_module(layer)
    with pytest.raises(NotImplementedError, match=r"spconv\.pytorch\.ops\.get_indice_pairs"):
        ops.get_indice_pairs()


def test_a_data_loader_finds_the_newest_voxel_generator():
    adapter.install()
    import cumm.tensorview as tv
    from spconv import utils

    assert not hasattr(utils, "VoxelGeneratorV2")
    assert not hasattr(utils, "VoxelGenerator")
    generator = utils.Point2VoxelCPU3d(
        vsize_xyz=[1, 1, 1],
        coors_range_xyz=np.float32([0, 0, 0, 4, 4, 1]),
        num_point_features=4,
        max_num_points_per_voxel=2,
        max_num_voxels=9,
    )
    points = np.float32([[3, 1, 0, 7], [9, 0, 0, 8]])
    results = pickle.loads(pickle.dumps(generator)).point_to_voxel(tv.from_numpy(points))
    voxels, coords, counts = (each.numpy() for each in results)
    assert voxels.tolist() == [[[3, 1, 0, 7], [0, 0, 0, 0]]]
    assert (coords.tolist(), counts.tolist(), counts.dtype) == ([[0, 1, 3]], [1], np.int32)


def test_a_late_call_is_refused():
    sys.modules["spconv"] = types.ModuleType("spconv")
    with pytest.raises(RuntimeError, match="too late: spconv is already imported"):
        adapter.install()
