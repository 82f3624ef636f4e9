"""Many calls as one model, since each export takes seconds to start."""

import bevops.onnx
import torch

from tests.support.arrays import as_tuple


def _free_axes(a, b):
    return {i: torch.export.Dim.DYNAMIC for i in range(a.ndim) if a.shape[i] != b.shape[i]}


class Joined(torch.nn.Module):
    """`calls` are functions by label. Its argument and its result have a list for each."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls
        self.eval()

    def forward(self, *inputs):
        pairs = zip(self.calls.values(), inputs, strict=True)
        return [list(as_tuple(call(*given))) for call, given in pairs]

    def export(self, inputs, others, path):
        """The sizes in which `others` differ stay free. Each costs PyTorch time."""
        free = [list(map(_free_axes, *pair)) for pair in zip(inputs, others, strict=True)]
        bevops.onnx.export(self, tuple(inputs), path, dynamic_shapes=(tuple(free),))

    def compared(self, run, inputs):
        """By label, the results of `run` beside eager PyTorch's."""
        found = iter(run(*[tensor for given in inputs for tensor in given]))
        pairs = {
            label: ([next(found) for _ in expected], expected)
            for label, expected in zip(self.calls, self(*inputs), strict=True)
        }
        assert next(found, None) is None
        return pairs
