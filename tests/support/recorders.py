"""PyTorch's ways to make a program of a function and example inputs. None may freeze a size."""

import torch
from bevops.check.with_torch import results_and_gradients
from torch.jit._trace import trace


class Module(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def compiled(function, _=None):
    torch.compiler.reset()
    program = torch.compile(function, fullgraph=True, dynamic=True, backend="aot_eager")
    return torch._dynamo.config.patch(error_on_recompile=True)(lambda *inputs: program(*inputs))


def exported(function, inputs):
    shapes = (tuple(dict.fromkeys(range(t.ndim), torch.export.Dim.AUTO) for t in inputs),)
    return torch.export.export(
        Module(function), tuple(inputs), dynamic_shapes=shapes, strict=False
    ).module()


def traced(function, inputs):
    return trace(Module(function), tuple(inputs), check_trace=False)


RECORDERS = {"compile": compiled, "export": exported, "trace": traced}


def assert_follows(record, function, *calls):
    """Records the first call, and runs the program on each."""
    program = record(function, calls[0])
    for inputs in calls:
        torch.testing.assert_close(
            results_and_gradients(program, inputs), results_and_gradients(function, inputs)
        )
