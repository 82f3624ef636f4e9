"""A plain `torch.onnx.export`, and its file in an ONNX Runtime that knows nothing of bevops."""

import os
import tempfile
from pathlib import Path

import onnx
import torch

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Model(torch.nn.Module):
    """`function` of the inputs, which may call the `layers`."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, torch.nn.ModuleList(layers)

    def forward(self, *inputs):
        return self.function(*inputs)


def exported(model, inputs, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        torch.onnx.export(model.eval(), tuple(inputs), str(path), verbose=False, **options)
        return onnx.load(path)


def assert_exports(model, draw, **options):
    """Exported on one draw of inputs, it equals the model on another. Returns the file's graph."""
    import onnxruntime

    file = exported(model, draw(), **options)
    session, inputs = onnxruntime.InferenceSession(file.SerializeToString()), draw()
    feed = {e.name: t.numpy() for e, t in zip(session.get_inputs(), inputs, strict=True)}
    found = torch.from_numpy(session.run(None, feed)[0])
    torch.testing.assert_close(found, model(*inputs), rtol=1e-4, atol=1e-4)
    return file.graph


def corner_boxes(count):
    corners = 6 * torch.rand(count, 2)
    return torch.cat([corners, corners + 1 + 3 * torch.rand(count, 2)], 1)


def regions():
    return torch.randn(1, 2, 9, 9), torch.nn.functional.pad(corner_boxes(4), (1, 0))


def attention():
    """mmcv's layer on two levels, and a draw of its inputs."""
    from mmcv.ops import MultiScaleDeformableAttention

    layer = MultiScaleDeformableAttention(16, 2, num_levels=2)
    torch.nn.init.normal_(layer.attention_weights.weight)
    shapes = torch.tensor([[2, 3], [1, 2]])
    model = Model(lambda q, at: layer(q, reference_points=at, spatial_shapes=shapes), layer)
    return model, lambda: (torch.randn(8, 1, 16), torch.rand(1, 8, 2, 2))
