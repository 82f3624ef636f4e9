"""The Python code of mmcv 1.4, which BEVFormer and MapTR pin, after `install()`."""

import sys
from unittest.mock import Mock

import pytest
import torch
from bevops.compat import mmcv as adapter
from kernel_calls import kernels_that_fit_their_calls
from plain_export import Model, assert_exports, corner_boxes
from torch.nn.functional import conv2d
from torch.testing import assert_close


@pytest.fixture(autouse=True, scope="module")
def _installed():
    adapter.install()


def test_every_name_that_it_has_is_the_adapters():
    import mmcv.ops

    assert mmcv.__version__ == "1.4.0"
    shared = set(adapter.__all__) & set(mmcv.ops.__all__)
    assert len(shared) >= 38
    assert all(getattr(mmcv.ops, name) is getattr(adapter, name) for name in shared)


def test_its_own_calls_fit_the_kernels():
    assert len(kernels_that_fit_their_calls()) >= 40


@pytest.mark.parametrize(("name", "share"), [("DCN", 1), ("DCNv2", 0.5)])
def test_a_registered_layer_loads_a_checkpoint_from_before_version_2(name, share):
    from mmcv.cnn import build_conv_layer
    from mmcv.runner import load_state_dict

    layer = build_conv_layer({"type": name, "deformable_groups": 1}, 2, 4, 3, bias=False)
    assert type(layer).__module__.startswith("bevops")
    x = torch.randn(1, 2, 5, 5)
    assert_close(layer(x), share * conv2d(x, layer.weight))

    model = torch.nn.ModuleDict({"conv2": layer})
    old = {
        key.replace(".conv_offset", "_offset"): torch.ones_like(weight)
        for key, weight in model.state_dict().items()
    }
    load_state_dict(model, old)
    assert all(weight.all() for weight in model.parameters())


def test_its_own_autograd_function_runs_on_the_kernels():
    from mmcv.ops.roi_align_rotated import RoIAlignRotatedFunction

    image = torch.arange(16.0).view(1, 1, 4, 4).requires_grad_()
    pooled = RoIAlignRotatedFunction.apply(image, torch.tensor([[0.0, 2, 2, 4, 4, 0]]), 4, 1.0, 1)
    assert_close(pooled, image)
    assert_close(torch.autograd.grad(pooled, image, image)[0], image)


def test_its_suppression_still_exports_to_onnx(monkeypatch):
    from mmcv.ops import batched_nms

    # mmcv 1.4 imports this module, which PyTorch has dropped, and does not use it here.
    monkeypatch.setitem(sys.modules, "torch.onnx.symbolic_registry", Mock())

    def suppress(boxes, scores, labels):
        return batched_nms(boxes, scores, labels, {"type": "nms", "iou_threshold": 0.2})[0]

    def draw():
        return corner_boxes(12), torch.rand(12), torch.randint(2, (12,))

    assert_exports(Model(suppress), draw, dynamo=False, opset_version=11)
