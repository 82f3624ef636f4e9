"""`bevops.onnx.export` follows the adapters: one file serves inputs of other sizes."""

import os

import bevops.onnx
import pytest
import torch
from torch.utils._pytree import tree_leaves

from tests.compat.exported_calls import GROUPS

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
onnxruntime = pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.skipif(torch.__version__ < "2.9", reason="older exporters lack too much")


class Calls(torch.nn.Module):
    def __init__(self, group):
        super().__init__()
        self.calls, self.layers = group.calls, group.layers

    def forward(self, *inputs):
        return [call(*inputs) for call in self.calls.values()]


def draws_of(group):
    """Inputs at each size, and their dynamic shapes."""
    torch.manual_seed(0)
    draws = [group.draw(size) for size in group.sizes]
    shapes = tuple(
        {
            axis: torch.export.Dim.DYNAMIC
            for axis in range(same[0].ndim)
            if len({each.shape[axis] for each in same}) > 1
        }
        for same in zip(*draws, strict=True)
    )
    return draws, (shapes,)


@torch.no_grad()
def assert_follows(group, path):
    model, (draws, shapes) = Calls(group).eval(), draws_of(group)
    bevops.onnx.export(model, draws[0], path, dynamic_shapes=shapes)
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(bevops.onnx.library_path())
    session = onnxruntime.InferenceSession(path, options)
    for size, inputs in zip(group.sizes, draws, strict=True):
        feed = {e.name: t.numpy() for e, t in zip(session.get_inputs(), inputs, strict=True)}
        found = map(torch.from_numpy, session.run(None, feed))
        for label, results in zip(group.calls, model(*inputs), strict=True):
            for expected in tree_leaves(results):
                torch.testing.assert_close(
                    next(found), expected, rtol=1e-4, atol=1e-4, msg=f"{label}, {size}: {{}}".format
                )


# An export takes about half a second for each call, so `make test-models` takes the others.
CHOSEN = {
    "sparse": ["spconv layers"],
    "images": ["DCNv2", "torchvision roi_align", "mx attention"],
    "rows": ["scatter_max"],
    "clouds": ["radius_graph"],
}


@pytest.mark.parametrize("name", CHOSEN)
def test_a_file_equals_eager_pytorch_at_other_sizes(name, tmp_path):
    calls = {label: GROUPS[name].calls[label] for label in CHOSEN[name]}
    assert_follows(GROUPS[name]._replace(calls=calls), str(tmp_path / "model.onnx"))
