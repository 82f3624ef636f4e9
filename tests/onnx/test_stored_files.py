"""Files that earlier releases exported still load, and give the results that they gave then."""

import gzip
from pathlib import Path

import numpy as np
import torch

from tests.onnx import sessions
from tests.support.arrays import assert_close


def test_stored_files():
    paths = sorted(Path(__file__).parent.glob("stored/*.onnx.gz"))
    assert paths
    for path in paths:
        session = sessions.session(gzip.decompress(path.read_bytes()))
        arrays = np.load(str(path).removesuffix(".onnx.gz") + ".npz")  # inputs, and then results
        tensors, count = list(map(torch.from_numpy, arrays.values())), len(session.get_inputs())
        found = sessions.run(session, *tensors[:count])
        for actual, expected in zip(found, tensors[count:], strict=True):
            assert_close(actual, expected)
