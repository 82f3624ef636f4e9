"""Runs an operator's portable form in other runtimes, beside its kernel."""

from dataclasses import dataclass
from functools import cache

import bevops
import numpy as np
import pytest
import torch
from bevops.check.results import as_tuple
from torch.utils._python_dispatch import TorchDispatchMode

onnx = pytest.importorskip("onnx")
portable = pytest.importorskip("bevops.onnx.portable")


def in_onnxruntime(model):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 2
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = runtime.InferenceSession(model.SerializeToString(), options)
    return lambda feed: session.run(None, feed)


@cache
def _openvino():
    return pytest.importorskip("openvino").Core()


def in_openvino(model):
    read = _openvino().read_model(model.SerializeToString())
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    compiled = _openvino().compile_model(read, "CPU", settings)
    used = {name for each in compiled.inputs for name in each.get_names()}
    return lambda feed: compiled({name: feed[name] for name in used & set(feed)}).to_tuple()


each_runtime = pytest.mark.parametrize("runtime", [in_onnxruntime, in_openvino])


@dataclass
class Call:
    """What reached an operator, by its schema's names, and what came back."""

    name: str
    inputs: dict
    options: dict
    results: tuple


class _Recorder(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        results = operator(*arguments, **keywords or {})
        if operator.namespace == "bevops":
            declared = bevops.schema(operator._opname)
            inputs = dict(zip([e.name for e in declared.inputs], arguments, strict=False))
            given = zip(declared.attributes, arguments[len(inputs) :], strict=False)
            options = {e.name: e.default for e in declared.attributes}
            options |= {e.name: value for e, value in given}
            self.call = Call(declared.name, inputs, options, as_tuple(results))
        return results


def call_of(function, *arguments, **options):
    with _Recorder() as recorder:
        function(*arguments, **options)
    return recorder.call


def graph_for(calls, live=(), free=False, opset=portable.OPSET):
    """Its sizes are those that the calls share, or none if they are `free`."""

    def described(name):
        tensors = [call.inputs[name] for call in calls]
        if tensors[0] is None:
            return None
        sizes = zip(*(tensor.shape for tensor in tensors), strict=True)
        shape = tuple(None if free or len(set(axis)) > 1 else axis[0] for axis in sizes)
        return str(tensors[0].dtype).removeprefix("torch."), shape

    options = calls[0].options | dict.fromkeys(live, portable.LIVE)
    return portable.graph_of(calls[0].name, list(map(described, calls[0].inputs)), options, opset)


def _without_bfloat16_at_its_ends(graph):
    """NumPy, through which the runtimes are called, has no such type."""
    narrow, wide = onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT
    for end in [*graph.input, *graph.output]:
        if end.type.tensor_type.elem_type == narrow:
            inner, end.name, end.type.tensor_type.elem_type = end.name, f"wide_{end.name}", wide
            if end in graph.input:
                graph.node.insert(0, onnx.helper.make_node("Cast", [end.name], [inner], to=narrow))
            else:
                graph.node.append(onnx.helper.make_node("Cast", [inner], [end.name], to=wide))
    return graph


def _array(given):
    if not isinstance(given, torch.Tensor):
        return np.array(given)
    return (given.float() if given.dtype == torch.bfloat16 else given).contiguous().numpy()


_TOLERANCES = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def assert_agrees(runtime, *calls, live=(), free=False, opset=portable.OPSET):
    """One graph serves all the calls, and gives the kernel's results."""
    graph = _without_bfloat16_at_its_ends(graph_for(calls, live, free, opset))
    imports = [onnx.helper.make_opsetid("", opset)]
    run = runtime(onnx.helper.make_model_gen_version(graph, opset_imports=imports))
    for call in calls:
        given = call.inputs | call.options
        found = run({e.name: _array(given[e.name.removeprefix("wide_")]) for e in graph.input})
        for result, expected in zip(found, call.results, strict=True):
            tolerance = _TOLERANCES.get(expected.dtype, 0)
            torch.testing.assert_close(
                torch.from_numpy(np.array(result)),
                torch.from_numpy(_array(expected)),
                rtol=tolerance,
                atol=tolerance,
                equal_nan=True,
            )
