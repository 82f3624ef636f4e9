"""After `install()`, both of PyTorch's exporters still write files of standard operators."""

import bevops.onnx
import pytest
import torch
import workloads
from bevops.compat import torch_scatter
from bevops.compat.transformers import switch
from plain_export import Model, assert_exports, attention, exported, regions

each_exporter = pytest.mark.parametrize("dynamo", [False, True])


@each_exporter
def test_mmcvs_attention(dynamo):
    """The newer exporter follows this layer's assertion only in its second, strict, attempt."""
    assert_exports(*attention(), dynamo=dynamo)


def test_bevops_exports_mmcvs_attention_as_its_own_operator(tmp_path):
    model, draw = attention()
    graph = bevops.onnx.export(model.eval(), draw(), tmp_path / "model.onnx").model.graph
    assert [node.op_type for node in graph if node.domain] == ["ms_deform_attn"]


@each_exporter
def test_the_attention_of_transformers(dynamo):
    model = switch(workloads.deformable_detr((64, 64), encoder_layers=1, decoder_layers=2).model)
    layer, sizes = model.model.encoder.layers[0].self_attn, [(3, 4), (2, 2), (1, 2), (1, 1)]
    levels = {
        "spatial_shapes": torch.tensor(sizes),
        "spatial_shapes_list": sizes,
        "level_start_index": torch.tensor([0, 12, 16, 18]),
    }

    def attend(pixels, at):
        return layer(pixels, encoder_hidden_states=pixels, reference_points=at, **levels)[0]

    def draw():
        return torch.randn(1, 19, 256), torch.rand(1, 19, 4, 2)

    assert_exports(Model(attend, layer), draw, dynamo=dynamo)


def test_mmcvs_symbolic_functions():
    from mmcv.ops import ModulatedDeformConv2dPack, RoIAlign

    assert_exports(RoIAlign(2, 1.0, 2), regions, dynamo=False, opset_version=11)
    file = exported(ModulatedDeformConv2dPack(2, 3, 3), regions()[:1], dynamo=False)
    assert file.graph.node[-1].op_type == "MMCVModulatedDeformConv2d"


@pytest.mark.parametrize(("reduce", "dynamo"), [("mean", False), ("mean", True), ("max", True)])
def test_pytorch_geometric_beside_the_stand_in_for_torch_scatter(reduce, dynamo, monkeypatch):
    from torch_geometric import nn, typing

    monkeypatch.setattr(typing, "WITH_TORCH_SCATTER", True)
    for module in ("_scatter", "_segment"):
        monkeypatch.setattr(f"torch_geometric.utils.{module}.torch_scatter", torch_scatter)
    layer = nn.SAGEConv(3, 4, aggr=reduce)
    assert_exports(layer, lambda: (torch.randn(6, 3), torch.randint(6, (2, 20))), dynamo=dynamo)
