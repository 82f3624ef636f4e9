"""A detector on the fixed-size forms equals one on the others, and has only static shapes."""

import bevops
import pytest
import torch
from functorch.compile import make_boxed_func
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch.utils._pytree import tree_leaves

from tests.ops.padding import padded
from tests.support.arrays import assert_close, assert_same

GRID, SHAPE = ((1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 16.0, 16.0, 4.0)), (4, 16, 16)
HALVING = {"kind": "regular", "stride": 2}
# A scene of more than 100 voxels overflows. The tables have room for every site of three scenes.
MAX_VOXELS, MIDDLE_ROWS, TOP_ROWS, MAX_KEEP = 100, 384, 48, 20
POINTS = 400


class Detector(nn.Module):
    """Returns the last layer's features and sites, and the rows of the kept boxes."""

    def __init__(self):
        super().__init__()
        self.near = nn.Parameter(torch.randn(8, 3, 3, 3, 4).double() / 30)
        self.down = nn.Parameter(torch.randn(6, 3, 3, 3, 8).double() / 10)
        # It makes the features of spare rows other than 0, and larger than any real one.
        self.bias = nn.Parameter(torch.full((6,), 100.0).double())

    def forward(self, points, ptr):
        voxels, coords, counts = self.voxelize(points, ptr)[:3]
        features = voxels.sum(1) / counts.clamp(min=1)[:, None]
        coords, shape, table = self.table(coords, SHAPE, 3, None)[:3]
        features = bevops.sparse_conv(features, self.near, table).tanh() + 1
        coords, shape, table = self.table(coords, shape, 3, MIDDLE_ROWS, padding=1, **HALVING)[:3]
        features = bevops.sparse_conv(features, -self.down.abs(), table, self.bias)
        coords, _, table = self.table(coords, shape, 2, TOP_ROWS, **HALVING)[:3]
        features = bevops.sparse_pool(features, table)
        boxes = torch.cat([coords[:, 2:], 2 + features[:, :3].sin()], 1)
        return features, coords, self.suppress(boxes, features[:, 5].cos(), coords[:, 0])

    def voxelize(self, points, ptr):
        return bevops.voxelize(points, *GRID, 3, MAX_VOXELS, ptr=ptr)

    def table(self, coords, shape, kernel_size, _, **options):
        return bevops.sparse_neighbors(coords, shape, kernel_size, **options)

    def suppress(self, boxes, scores, scenes):
        return bevops.nms_bev(boxes, scores, 0.2, labels=scenes, max_keep=MAX_KEEP)


class PaddedDetector(Detector):
    table = staticmethod(bevops.sparse_neighbors_padded)

    def voxelize(self, points, ptr):
        return bevops.voxelize_padded(points, *GRID, 3, MAX_VOXELS, ptr=ptr)

    def suppress(self, boxes, scores, scenes):
        is_real = scenes >= 0
        scores = scores.where(is_real, -torch.inf)
        kept, _ = bevops.nms_bev_padded(boxes, scores, 0.2, MAX_KEEP, labels=scenes)
        return kept.where(is_real[kept], -1)


@pytest.fixture
def detectors(device):
    plain, fixed = Detector().to(device), PaddedDetector().to(device)
    fixed.load_state_dict(plain.state_dict())
    return plain, fixed


def frames(device):
    """Three scenes in a buffer of one size, whose unused points are NaN."""
    for used, ends in ((POINTS, [150, 300]), (30, [10, 10]), (POINTS, [0, 390]), (0, [0, 0])):
        points = torch.rand(POINTS, 4).double() * torch.tensor([17, 17, 4, 1])
        points[used:] = torch.nan
        yield points.to(device).requires_grad_(), torch.tensor([0, *ends, POINTS], device=device)


def assert_equals_plain(program, parameters, plain, points, ptr):
    features, coords, kept = program(points, ptr)
    wanted, sites, rows = plain(points, ptr)
    assert_same(
        [coords, kept], [padded(sites.cpu(), TOP_ROWS, -1), padded(rows.cpu(), MAX_KEEP, -1)]
    )
    assert_close(features, padded(wanted.cpu(), TOP_ROWS, 0))
    grad = torch.randn_like(features)
    for actual, expected in zip(
        torch.autograd.grad(features, [points, *parameters], grad),
        torch.autograd.grad(wanted, [points, *plain.parameters()], grad[: len(wanted)]),
        strict=True,
    ):
        assert_close(actual, expected.cpu())


def assert_static(graph):
    values = tree_leaves([node.meta.get("val") for node in graph.nodes])
    sizes = [size for value in values if isinstance(value, torch.Tensor) for size in value.shape]
    assert {type(size) for size in sizes} == {int}
    assert not any(isinstance(value, torch.SymInt) for value in values)


def test_it_equals_the_unpadded_detector(detectors, device):
    plain, fixed = detectors
    for frame in frames(device):
        assert_equals_plain(fixed, fixed.parameters(), plain, *frame)


def test_it_compiles_to_one_static_graph_each_way(detectors, device):
    plain, fixed = detectors
    graphs = []

    def keep(module, _):
        graphs.append(module.graph)
        return make_boxed_func(module)

    torch.compiler.reset()
    program = torch.compile(fixed, fullgraph=True, backend=aot_autograd(fw_compiler=keep))
    for frame in frames(device):
        assert_equals_plain(program, fixed.parameters(), plain, *frame)
    forward, backward = graphs
    assert_static(forward)
    assert_static(backward)


def test_it_exports_with_static_shapes(detectors, device):
    plain, fixed = detectors
    exported = torch.export.export(fixed, next(frames(device)))
    assert not exported.range_constraints
    assert_static(exported.graph)
    program = exported.module()
    parameters = [program.get_parameter(name) for name, _ in plain.named_parameters()]
    for frame in frames(device):
        assert_equals_plain(program, parameters, plain, *frame)
