"""Stores a file that calls every forward operator: `python -m tests.onnx.stored.make NAME`."""

import gzip
import sys
import tempfile
from pathlib import Path

import bevops
import numpy as np
import onnx
import torch

from tests.onnx.joined import Joined
from tests.support.operator_cases import CASES

# Each kind of live option.
LIVE = {
    "live": lambda image, boxes, scale: bevops.roi_align(
        image, boxes, (boxes.shape[0], 2), scale, sampling_ratio=boxes.shape[0]
    )
}


def main(name):
    torch.manual_seed(0)
    cases = {label: case for label, case in CASES.items() if not case.only_other_kernels}
    inputs, larger = (
        [case.inputs("cpu", n) for case in cases.values()]
        + [[*CASES["roi_align"].inputs("cpu", n), torch.tensor(0.7)]]
        for n in (4, 9)
    )
    model = Joined(cases | LIVE)
    with tempfile.TemporaryDirectory() as folder:
        model.export(inputs, larger, Path(folder, "model.onnx"))
        stored = onnx.load(Path(folder, "model.onnx"))
    # Those records name this machine's source files.
    for each in (stored.graph, *stored.graph.node):
        del each.metadata_props[:]
    forward = {each for each in bevops.operators() if not each.endswith("_backward")}
    assert forward <= {node.op_type for node in stored.graph.node}

    path = Path(__file__).with_name(f"{name}.onnx.gz")
    path.write_bytes(gzip.compress(stored.SerializeToString(), mtime=0))
    tensors = [tensor for given in (*inputs, *model(*inputs)) for tensor in given]
    # NumPy has no bfloat16.
    arrays = [(t.float() if t.dtype == torch.bfloat16 else t).numpy() for t in tensors]
    np.savez_compressed(path.with_name(f"{name}.npz"), *arrays)


if __name__ == "__main__":
    main(sys.argv[1])
