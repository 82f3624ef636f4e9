"""Runs ONNX files on tensors, with bevops's library, and builds files of one node."""

import ctypes

import bevops.onnx
import onnxruntime
import torch
from onnx import TensorProto, helper

TYPES = {
    torch.float16: TensorProto.FLOAT16,
    torch.bfloat16: TensorProto.BFLOAT16,
    torch.float32: TensorProto.FLOAT,
    torch.float64: TensorProto.DOUBLE,
    torch.uint8: TensorProto.UINT8,
    torch.int32: TensorProto.INT32,
    torch.int64: TensorProto.INT64,
    torch.bool: TensorProto.BOOL,
}
_DTYPES = {number: dtype for dtype, number in TYPES.items()}


def session(model, library=True, threads=2):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # errors are raised too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if library:
        options.register_custom_ops_library(bevops.onnx.library_path())
    return onnxruntime.InferenceSession(model, options)


def run(session, *tensors):
    """Tensors go by their addresses, since NumPy has no bfloat16."""
    binding, held = session.io_binding(), [tensor.contiguous() for tensor in tensors]
    for entry, tensor in zip(session.get_inputs(), held, strict=True):
        address = tensor.data_ptr() or id(tensor)  # the runtime wants one even if it is empty
        binding.bind_input(entry.name, "cpu", 0, TYPES[tensor.dtype], tensor.shape, address)
    for entry in session.get_outputs():
        binding.bind_output(entry.name)
    session.run_with_iobinding(binding)
    return [_tensor_of(value) for value in binding.get_outputs()]


def _tensor_of(value):
    tensor = torch.empty(value.shape(), dtype=_DTYPES[value.element_type()])
    if tensor.numel():
        ctypes.memmove(tensor.data_ptr(), value.data_ptr(), tensor.nbytes)
    return tensor


def one_node(operator, tensors, result_types, options="", op_type=None, **attributes):
    """As docs/guide/deployment.md describes it. `tensors` are by name. A type of None is a gap."""
    results = [f"result_{i}" if dtype else "" for i, dtype in enumerate(result_types)]
    given = {"version": 1, "operator": operator, "inputs": " ".join(tensors), "options": options}
    node = helper.make_node(op_type or operator, list(tensors), results, domain="bevops")
    node.attribute.extend(helper.make_attribute(*each) for each in (given | attributes).items())
    described = helper.make_tensor_value_info
    graph = helper.make_graph(
        [node],
        operator,
        [described(name, TYPES[tensor.dtype], None) for name, tensor in tensors.items()],
        [described(n, TYPES[t], None) for n, t in zip(results, result_types, strict=True) if t],
    )
    imports = [helper.make_opsetid("", 18), helper.make_opsetid("bevops", 1)]
    return helper.make_model(graph, opset_imports=imports, ir_version=10).SerializeToString()
