"""Whole models are exported on one input, and run on others in a process with no PyTorch."""

import subprocess
import sys
from pathlib import Path

import bevops.onnx
import numpy as np
import pytest
import torch

from tests.support import deployed
from tests.support.arrays import as_tuple, assert_close


@pytest.mark.parametrize(
    ("make_model", "make_inputs", "sizes"),
    [
        (deployed.VoxelDetector, deployed.sweep, deployed.SWEEP_SIZES),
        (deployed.CameraModel, deployed.camera_frame, deployed.CAMERA_SIZES),
    ],
    ids=["voxels", "cameras"],
)
def test_equals_eager_pytorch(make_model, make_inputs, sizes, tmp_path):
    model, path = make_model(), tmp_path / "model.onnx"
    bevops.onnx.export(model, make_inputs(sizes[0]), path, dynamic_shapes=model.dynamic_shapes)
    assert list(tmp_path.iterdir()) == [path]

    calls = {tmp_path / f"{i}.npz": make_inputs(size) for i, size in enumerate(sizes)}
    for file, inputs in calls.items():
        np.savez(file, *[tensor.numpy() for tensor in inputs])
    script = Path(__file__).with_name("run_without_torch.py")
    command = [sys.executable, script, bevops.onnx.library_path(), path, *calls]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    for file, inputs in calls.items():
        for found, expected in zip(np.load(file).values(), as_tuple(model(*inputs)), strict=True):
            assert_close(torch.from_numpy(found), expected)
