"""What the real libraries could export to ONNX, they export after `install()` too."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import bevops.compat
import torch
from plain_export import Model, assert_exports, attention, corner_boxes, exported, regions


def graphs(switched):
    if switched:
        bevops.compat.install()
    import torch_scatter
    from mmcv import ops
    from torch_geometric.nn import GATConv
    from torchvision import ops as vision

    def rows():
        return torch.randn(9, 3), torch.randint(4, (9,))

    def scattered(function, **options):
        return Model(lambda src, index: function(src, index, 0, dim_size=4, **options))

    image = regions()[:1]
    turned = *image, torch.tensor([[0, 4, 4, 3, 2, 0.5]])
    found = [
        assert_exports(*attention()),
        assert_exports(ops.RoIAlign(2, 1.0, 2), regions, opset_version=11),
        assert_exports(ops.RoIAlign(2, 1.0, 2, use_torchvision=True), regions),
        assert_exports(vision.RoIAlign(2, 1.0, 2), regions),
        assert_exports(
            Model(lambda *given: vision.nms(*given, 0.2)), lambda: (corner_boxes(9), torch.rand(9))
        ),
        assert_exports(scattered(torch_scatter.scatter_add), rows),
        assert_exports(scattered(torch_scatter.scatter_std), rows),
        assert_exports(scattered(torch_scatter.scatter, reduce="mean"), rows),
        assert_exports(
            GATConv(3, 2), lambda: (rows()[0], torch.randint(9, (2, 20))), opset_version=18
        ),
        # Only mmdeploy's runtimes have these nodes.
        exported(ops.DeformConv2dPack(2, 3, 3, im2col_step=5), image).graph,
        exported(ops.ModulatedDeformConv2dPack(2, 3, 3), image).graph,
        exported(ops.RoIAlignRotated(2, 1.0, 2), turned).graph,
    ]
    return [
        [(node.op_type, str(node.attribute)) for node in graph.node if node.domain]
        or [node.op_type for node in graph.node]
        for graph in found
    ]


def test_the_files_have_the_same_nodes():
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        before, after = pool.map(graphs, (False, True))
    assert after == before
