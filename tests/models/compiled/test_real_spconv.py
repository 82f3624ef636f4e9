"""The adapter beside the real spconv, whose CPU build is right on one thread only."""

import inspect

import pytest
import spconv.pytorch as theirs
import torch
from bevops.compat import spconv as ours
from bevops.compat.spconv.tensorview import Point2VoxelCPU3d
from cumm import tensorview
from spconv import utils
from spconv.pytorch.utils import PointToVoxel, gather_features_by_pc_voxel_id
from torch.testing import assert_close

from bench.voxels._sparse_networks import centerpoint, in_site_order, mink_unet, second

GRID = [0.2, 0.2, 0.1], [0, -12.8, -3, 25.6, 12.8, 1]
SHAPE = [41, 128, 128]


@pytest.fixture(autouse=True)
def _working_spconv(monkeypatch):
    # Its backward pass asks for a CUDA stream.
    monkeypatch.setattr(theirs.ops, "get_current_stream", lambda: 0)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def indices(sweep):
    cells = ours.PointToVoxel(*GRID, 4, 3000, 1)(sweep)[1]
    return torch.cat([torch.arange(len(cells)).int()[:, None] // 2000, cells], 1)


def both(build):
    real, adapted = build(theirs), build(ours)
    adapted.load_state_dict(real.state_dict())
    return (adapted, ours), (real, theirs)


def assert_near(actual, expected, share):
    assert expected.abs().max() > 0
    assert_close(actual, expected, rtol=0, atol=share * expected.abs().max().item())


@pytest.mark.parametrize("network", [second, centerpoint, mink_unet])
def test_a_state_dict_gives_the_same_output(indices, network):
    features = torch.randn(len(indices), 4)
    real, adapted = network(theirs, 4), network(ours, 4)
    with torch.no_grad():
        # Statistics of this input keep the signal alive through every layer.
        for norm in real.modules():
            if isinstance(norm, torch.nn.BatchNorm1d):
                norm.momentum = 1.0
        real(theirs.SparseConvTensor(features, indices, SHAPE, 2))
        adapted.load_state_dict(real.state_dict())
        expected = real.eval()(theirs.SparseConvTensor(features, indices, SHAPE, 2))
        actual = adapted.eval()(ours.SparseConvTensor(features, indices, SHAPE, 2))
    assert actual.spatial_shape == expected.spatial_shape
    assert in_site_order(actual)[1].equal(in_site_order(expected)[1])
    assert_near(actual.dense(), expected.dense(), 1e-4)


LAYERS = {
    "dilated submanifold": lambda m: m.SubMConv3d(3, 5, (3, 1, 5), 2, 7, (1, 1, 2)),
    "strided and dilated": lambda m: m.SparseConv3d(3, 5, (2, 3, 3), (1, 2, 3), 1, (2, 1, 1)),
    "dilated transposed": lambda m: m.SparseConvTranspose3d(3, 5, 3, 2, 1, 2),
    "size 1": lambda m: m.SparseConv3d(3, 5, 1),
    "size 1, submanifold": lambda m: m.SubMConv3d(3, 5, 1, 2, 1),
    "size 1, strided": lambda m: m.SparseConv3d(3, 5, 1, 2),
    "max pool": lambda m: m.SparseMaxPool3d(2),
    "inverse of a convolution": lambda m: m.SparseSequential(
        m.SparseConv3d(3, 4, 3, 2, indice_key="a"), m.SparseInverseConv3d(4, 5, 3, "a")
    ),
    "inverse of a pool": lambda m: m.SparseSequential(
        m.SparseMaxPool3d(3, 2, 1, indice_key="a"), m.SparseInverseConv3d(3, 5, 3, "a")
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_and_their_gradients(name):
    indices = (torch.rand(2, 7, 8, 9) < 0.2).nonzero().int().contiguous()
    features = torch.randn(len(indices), 3, requires_grad=True)
    results = []
    for layer, library in both(LAYERS[name]):
        output = layer(library.SparseConvTensor(features, indices, [7, 8, 9], 2))
        grads = torch.autograd.grad(output.features.sin().sum(), [features, *layer.parameters()])
        results.append((output.dense(), in_site_order(output)[1], grads))
    assert_close(*results, rtol=1e-4, atol=1e-4)


def test_every_class_is_served_with_its_arguments():
    def arguments(kind):
        found = inspect.signature(kind.__init__).parameters.values()
        return [(each.name, each.default) for each in found if each.kind != each.KEYWORD_ONLY]

    for name, kind in vars(theirs).items():
        if inspect.isclass(kind) and kind.__module__.startswith("spconv"):
            assert name in ours.__all__
            if name.endswith("d") or name == "SparseConvTensor":
                assert arguments(getattr(ours, name)) == arguments(kind), name


@pytest.mark.parametrize("most_voxels", [500, 50_000])
def test_voxels_and_their_ids(sweep, most_voxels):
    settings = *GRID, 4, most_voxels, 3
    adapted, real = ours.PointToVoxel(*settings), PointToVoxel(*settings)
    for name in ("vsize", "coors_range", "grid_size"):
        assert getattr(adapted, name) == pytest.approx(getattr(real, name))
    voxels, *_, ids = found = adapted.generate_voxel_with_id(sweep)
    assert_close(found, real.generate_voxel_with_id(sweep), rtol=0, atol=0)
    gathered = ours.gather_features_by_pc_voxel_id(voxels, ids, 7)
    assert gathered.equal(gather_features_by_pc_voxel_id(voxels, ids, 7))

    points = tensorview.from_numpy(sweep.numpy())
    generators = Point2VoxelCPU3d(*settings), utils.Point2VoxelCPU3d(*settings)
    assert_close(*([part.numpy() for part in each.point_to_voxel(points)] for each in generators))
