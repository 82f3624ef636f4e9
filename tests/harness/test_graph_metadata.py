"""A CUDA graph must never replay old values of metadata that lives on the CPU."""

import bevops
import pytest
import torch
from bevops.torch import capture
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint

from tests.support.operator_cases import CASES

SHAPES, STARTS = [[3, 4], [2, 1]], [0, 12]
REFUSAL = "ms_deform_attn: spatial_shapes must be on the GPU, or be a list, .* got a CPU tensor"


def attention(device):
    """A call of the value and the levels, and a value."""
    value, _, _, locations, weights = CASES["ms_deform_attn"].inputs(device)
    return lambda *inputs: bevops.ms_deform_attn(*inputs, locations, weights), value


class Sample(torch.nn.Module):
    def forward(self, points, ptr):
        return bevops.farthest_point_sample(points, 3, ptr=ptr) + 1


class SampleHalves(torch.nn.Module):
    def forward(self, points, _):
        return Sample()(points, [0, points.shape[1] // 2, points.shape[1]])


@pytest.mark.parametrize("strict", [True, False], ids=["as compile traces", "as export traces"])
@pytest.mark.parametrize("kind", ["tensor", "list", "symbolic list"])
def test_tracing_moves_metadata_to_the_gpu(kind, strict):
    with FakeTensorMode():
        points, ptr = torch.empty(1, 20, 3, device="cuda"), torch.empty(3, dtype=torch.int64)
    model, inputs, shapes = {
        "tensor": (Sample(), (points, ptr), None),
        "list": (Sample(), (points, [0, 8, 20]), None),
        "symbolic list": (SampleHalves(), (points, None), ({1: torch.export.Dim.AUTO}, None)),
    }[kind]
    graph = torch.export.export(model, inputs, dynamic_shapes=shapes, strict=strict).graph
    (call,) = (node for node in graph.nodes if str(node.target).startswith("bevops."))
    assert [node.meta["val"].device.type for node in call.all_input_nodes] == ["cuda", "cuda"]


@pytest.fixture
def as_if_captured(monkeypatch):
    """Sends CPU tensors to the CUDA entry, and tells it that a graph is being captured."""

    class ToCudaEntry(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "bevops":
                return operator.redispatch(torch.DispatchKeySet(torch.DispatchKey.CUDA), *args)
            return operator(*args, **(kwargs or {}))

    monkeypatch.setattr(capture, "is_under_way", lambda: True)
    return ToCudaEntry()


@pytest.mark.parametrize("function", [bevops.ms_deform_attn, torch.ops.bevops.ms_deform_attn])
def test_capture_refuses_cpu_tensors(as_if_captured, function):
    inputs = CASES["ms_deform_attn"].inputs("cpu")
    with as_if_captured, pytest.raises(ValueError, match=REFUSAL):
        function(*inputs)


def test_capture_refuses_a_cpu_tensor_after_a_list(as_if_captured):
    attend, value = attention("cpu")
    with as_if_captured, pytest.raises(ValueError, match="level_start_index must be on the GPU"):
        attend(value, SHAPES, torch.tensor(STARTS))


def test_cpu_tensors_are_legal_outside_a_capture(as_if_captured, monkeypatch):
    monkeypatch.setattr(capture, "is_under_way", lambda: False)
    case = CASES["ms_deform_attn"]
    inputs = case.inputs("cpu")
    with as_if_captured:
        actual = case(*inputs)
    assert torch.equal(actual, case(*inputs))


def by_autograd(loss, value):
    value = value.detach().requires_grad_()
    return torch.autograd.grad(loss(value), value)[0]


def by_checkpoint(loss, value):
    return by_autograd(lambda v: checkpoint(loss, v, use_reentrant=False), value)


def by_torch_func(loss, value):
    return torch.func.grad(loss)(value)


@pytest.mark.parametrize("gradient", [by_autograd, by_checkpoint, by_torch_func])
def test_capture_takes_lists_forward_and_backward(as_if_captured, gradient):
    attend, value = attention("cpu")

    def loss(value):
        return attend(value, SHAPES, STARTS).square().sum()

    with as_if_captured:
        actual = gradient(loss, value)
    assert torch.equal(actual, by_autograd(loss, value))


@pytest.fixture
def gpu(device):
    if device.type != "cuda":
        pytest.skip("needs CUDA")
    return device


@pytest.mark.parametrize("kind", [torch.tensor, list])
def test_reduce_overhead_follows_changing_offsets(gpu, kind):
    torch.compiler.reset()
    compiled = torch.compile(Sample(), mode="reduce-overhead")
    points = torch.rand(40, 3, device=gpu)
    # The first call warms up and the second records, so only later ones could be stale.
    for boundary in (10, 10, 10, 20, 30, 30, 30, 15):
        ptr = kind([0, boundary, 40])
        assert torch.equal(compiled(points, ptr), Sample()(points, ptr))


def test_reduce_overhead_follows_changing_levels_backward(gpu):
    torch.compiler.reset()
    attend, value = attention(gpu)
    compiled = torch.compile(attend, mode="reduce-overhead")
    for first in ([3, 4], [3, 4], [3, 4], [4, 3], [2, 6]):
        torch.compiler.cudagraph_mark_step_begin()
        levels = torch.tensor([first, SHAPES[1]]), torch.tensor(STARTS)
        actual, expected = (
            by_autograd(lambda v, f=f, levels=levels: f(v, *levels).square().sum(), value).cpu()
            for f in (compiled, attend)
        )
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_a_real_capture_refuses_cpu_tensors_and_replays_lists(gpu):
    attend, value = attention(gpu)

    def gradient():
        return by_autograd(lambda v: attend(v, SHAPES, STARTS).square().sum(), value)

    gradient()
    graph, on_cpu = torch.cuda.CUDAGraph(), torch.tensor(SHAPES)
    with torch.cuda.graph(graph):
        with pytest.raises(ValueError, match=REFUSAL):
            attend(value, on_cpu, STARTS)
        actual = gradient()
    value.normal_()
    graph.replay()
    torch.testing.assert_close(actual, gradient(), rtol=1e-4, atol=1e-4)
