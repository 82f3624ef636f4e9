"""`python run_without_torch.py LIBRARY MODEL CALL.npz...` puts each call's results in its file."""

import sys

import numpy as np
import onnxruntime

if __name__ == "__main__":
    library, model, *calls = sys.argv[1:]
    options = onnxruntime.SessionOptions()
    options.register_custom_ops_library(library)
    session = onnxruntime.InferenceSession(model, options)
    for call in calls:
        fed = zip(session.get_inputs(), np.load(call).values(), strict=True)
        np.savez(call, *session.run(None, {entry.name: array for entry, array in fed}))
    assert not {"torch", "bevops"} & set(sys.modules)
