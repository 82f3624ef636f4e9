"""After `install()`, a plain export gets the library's function, and bevops's gets the adapter.

`make test-models` does the same for mmcv, transformers, torch_scatter and PyTorch Geometric.
"""

import bevops.onnx
import pytest
import torch
from bevops.compat import _originals
from bevops.compat import torchvision as adapters

from tests.support.recorders import Module

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("torchvision.ops")

needs_the_newer_exporter = pytest.mark.skipif(
    torch.__version__ < "2.9", reason="an older exporter lacks torchvision's operators"
)


@pytest.fixture(autouse=True)
def _as_if_installed(monkeypatch):
    """`install()` itself would last for the process."""
    monkeypatch.setattr(_originals, "_originals", {})
    functions = {name: getattr(adapters, name) for name in adapters.__all__}
    for function in functions.values():
        monkeypatch.setitem(vars(function), "__prepare_scriptable__", None)
    _originals.keep_originals("torchvision.ops", functions)
    torch.manual_seed(0)


def detect(image, boxes, scores):
    kept = adapters.nms(boxes, scores, 0.2)
    return adapters.roi_align(image, torch.nn.functional.pad(boxes[kept], (1, 0)), 2, 0.5, 2)


def detector_inputs():
    corners = 9 * torch.rand(12, 2)
    return torch.randn(1, 2, 8, 8), torch.cat([corners, corners + 4], 1), torch.rand(12)


def deformed_inputs():
    return torch.randn(1, 2, 5, 5), torch.randn(1, 18, 3, 3), torch.randn(3, 2, 3, 3)


@pytest.mark.parametrize(
    ("function", "draw", "dynamo"),
    [
        (detect, detector_inputs, False),
        pytest.param(detect, detector_inputs, True, marks=needs_the_newer_exporter),
        pytest.param(adapters.deform_conv2d, deformed_inputs, True, marks=needs_the_newer_exporter),
    ],
)
def test_a_plain_export_runs_without_bevops(function, draw, dynamo, tmp_path):
    path = str(tmp_path / "model.onnx")
    torch.onnx.export(Module(function).eval(), draw(), path, dynamo=dynamo)
    session, inputs = onnxruntime.InferenceSession(path), draw()
    feed = {e.name: t.numpy() for e, t in zip(session.get_inputs(), inputs, strict=True)}
    torch.testing.assert_close(torch.from_numpy(session.run(None, feed)[0]), function(*inputs))


@needs_the_newer_exporter
def test_the_export_of_bevops_still_gets_its_operators(tmp_path):
    bevops.onnx.export(Module(detect).eval(), detector_inputs(), tmp_path / "model.onnx")
    nodes = onnx.load(tmp_path / "model.onnx").graph.node
    assert [node.op_type for node in nodes if node.domain] == ["nms_bev", "roi_align"]


def test_an_original_whose_kernel_is_the_adapter_does_not_loop(monkeypatch):
    @_originals.or_original()
    def adapter():
        return "adapter"

    _originals.keep_original(adapter, lambda: f"original of {adapter()}")
    assert adapter() == "adapter"
    monkeypatch.setattr(_originals, "is_plain_onnx_export", lambda: True)
    assert [adapter(), adapter()] == ["original of adapter"] * 2


def test_the_compiler_gets_the_adapter_in_one_graph():
    graphs = []

    def backend(graph, _):
        graphs.append(graph.code)
        return graph

    torch.compile(adapters.deform_conv2d, fullgraph=True, backend=backend)(*deformed_inputs())
    assert ["ops.bevops.deform_conv2d" in code for code in graphs] == [True]
