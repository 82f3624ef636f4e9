"""The library in ONNX Runtime: how it is found, whose threads it uses, and what it refuses."""

import _ctypes
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bevops.onnx
import pytest
import torch

from tests.onnx import sessions
from tests.support.arrays import assert_same

ROWS = {"values": torch.tensor([1.0, 5.0, 2.0]), "index": torch.tensor([1, 1, 0])}
BOXES = {"boxes": torch.ones(2, 5), "scores": torch.ones(2)}
TYPES = [torch.float32, torch.int64]


def run_node(operator="scatter", tensors=ROWS, result_types=TYPES, **stored):
    session = sessions.session(sessions.one_node(operator, tensors, result_types, **stored))
    return [tensor.tolist() for tensor in sessions.run(session, *tensors.values())]


def test_finding_it_imports_no_framework(in_new_process):
    program = """
        import sys, bevops
        print(bevops.onnx.library_path(), {"torch", "onnx", "onnxruntime"} & set(sys.modules))
    """
    assert in_new_process(program) == f"{bevops.onnx.library_path()} set()"


def test_a_build_without_it_says_how_to_get_it(tmp_path, monkeypatch):
    other_library = shutil.copy(_ctypes.__file__, tmp_path / Path(bevops.onnx.library_path()).name)
    monkeypatch.setattr(bevops._native, "__file__", str(other_library))
    with pytest.raises(RuntimeError, match=r"without ONNX Runtime's headers.*onnxruntime-cpp"):
        bevops.onnx.library_path()


def test_inputs_and_options_are_matched_by_name():
    tensors = {"size": torch.tensor(3), "index": ROWS["index"], "values": ROWS["values"]}
    found = run_node(tensors=tensors, options="return_indices=true reduce=max")
    assert found == [[2, 5, 0], [2, 1, -1]]
    assert run_node(options="size=none", op_type="variant_256") == [[2, 6], []]


def test_outputs_may_be_left_out():
    options = "reduce=max return_indices=true"
    assert run_node(options=options, result_types=[torch.float32]) == [[2, 5]]
    assert run_node(options=options, result_types=[None, torch.int64]) == [[2, 1]]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"version": 2}, "reads version 1 of its ONNX domain, got a node of version 2"),
        ({"operator": "gather", "op_type": "variant_1"}, "gather"),
        ({"options": "fill=1"}, "scatter: bevops .* has no option named fill. A later release"),
        ({"inputs": "values rows"}, "scatter: bevops .* has no input or option named rows"),
        ({"inputs": "values index size"}, "scatter: inputs must name the node's 2 inputs, got 3"),
        ({"inputs": "values size"}, "scatter: index must be given once, got it 0 times"),
        ({"options": "size=2 size=3"}, "scatter: size must be given once, got it 2 times"),
        ({"options": "size"}, "scatter: size must have a value"),
        ({"options": "size=2.5"}, r"scatter: size must be a 64-bit integer, got 2\.5"),
        ({"options": "size=-1"}, "scatter: size must be at least 0, got -1"),
        ({"options": "reduce=median"}, "scatter: reduce must be one of .*, got median"),
        ({"options": "return_indices=2"}, "scatter: return_indices must be True or False, got 2"),
        ({"options": "size=1"}, "scatter: index must"),
        ({"options": f"size={2**62}"}, "scatter: "),
        ({"result_types": [torch.float16]}, "reduced must be declared as float32, got float16"),
        ({"result_types": [*TYPES, torch.int64]}, "must have at most 2 outputs, got 3"),
        ({"tensors": ROWS | {"size": torch.ones(2)}}, r"size must be .*, got float32 \[2\]"),
        ({"tensors": ROWS | {"index": torch.ones(3).byte()}}, "scatter: index must hold floats"),
        ({"tensors": ROWS | {"values": torch.ones([1] * 9)}}, "values must have at most 8 axes"),
        ({"operator": "nms_bev", "tensors": BOXES}, "nms_bev: iou_threshold must be given once"),
        ({"operator": "sparse_neighbors", "inputs": "coords", "options": "shape=1,x"}, "got 1,x"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_node_is_named(node, message):
    with pytest.raises(Exception, match=message):
        run_node(**node)


def large_call():
    torch.manual_seed(0)
    tensors = {"input": torch.rand(2, 32, 64, 64), "grid": torch.rand(2, 128, 128, 2)}
    return sessions.one_node("grid_sample", tensors, [torch.float32]), list(tensors.values())


def test_one_session_runs_on_several_threads_at_once():
    model, (image, grid) = large_call()
    session = sessions.session(model, threads=3)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda i: sessions.run(session, image + i, grid)[0], range(8))
        assert_same(found, [bevops.grid_sample(image + i, grid) for i in range(8)])


def test_it_works_on_the_threads_of_the_runtime(in_new_process, tmp_path):
    (tmp_path / "model.onnx").write_bytes(large_call()[0])
    program = f"""
        import os, threading, time
        import bevops, numpy as np, onnxruntime

        def nanoseconds():
            tasks = set(os.listdir("/proc/self/task")) - {{str(threading.get_native_id())}}
            # Linux's clock for the processor time of another thread
            return {{task: time.clock_gettime_ns((~int(task) << 3) | 6) for task in tasks}}

        bevops.set_num_threads(2)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 2
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.register_custom_ops_library(bevops.onnx.library_path())
        others = nanoseconds()
        session = onnxruntime.InferenceSession({str(tmp_path / "model.onnx")!r}, options)
        fed = {{"input": np.ones((2, 32, 64, 64), "f"), "grid": np.zeros((2, 256, 256, 2), "f")}}
        before, deadline = nanoseconds(), time.monotonic() + 60
        (pooled,) = before.keys() - others.keys()
        while nanoseconds()[pooled] - before[pooled] < 20e6:
            assert time.monotonic() < deadline, "the runtime's thread was given no work"
            session.run(None, fed)
        print(nanoseconds().keys() - before.keys())
    """
    assert in_new_process(program) == "set()"
