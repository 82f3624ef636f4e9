"""One-node graphs in the inference runtimes, as peers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.case import Peer


def onnx_runtime(
    operator: str,
    opset: int,
    inputs: dict[str, Tensor | None],
    constants: tuple[str, ...] = (),
    **attributes: Any,
) -> Peer:
    """`inputs` are in the operator's order. Those named in `constants` are part of the model."""
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    arrays = {name: t.contiguous().numpy() for name, t in inputs.items() if t is not None}
    fed = {name: array for name, array in arrays.items() if name not in constants}
    graph = helper.make_graph(
        [
            helper.make_node(
                operator, [name * (name in arrays) for name in inputs], ["y"], **attributes
            )
        ],
        "",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in fed.items()
        ],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(arrays[name], name) for name in constants],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Or its idle threads would slow the next contender.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return Peer(partial(session.run, None, fed))


def openvino(make_node: Callable[..., Any], *tensors: Tensor) -> Peer:
    """`make_node` takes OpenVINO's operator set, and a parameter for each tensor."""
    import openvino as runtime
    from openvino import opset15

    arrays = [tensor.contiguous().numpy() for tensor in tensors]
    inputs = [opset15.parameter(array.shape, array.dtype) for array in arrays]
    node = make_node(opset15, *inputs)
    settings = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    model = runtime.Core().compile_model(runtime.Model([node], inputs), "CPU", settings)
    request, shape = model.create_infer_request(), tuple(model.output().shape)

    def run() -> Any:
        # A new output for each call, as every other contender makes.
        output = np.empty(shape, np.float32)
        request.set_output_tensor(runtime.Tensor(output, shared_memory=True))
        request.infer(arrays, share_inputs=True, share_outputs=True)
        return output

    return Peer(run)
