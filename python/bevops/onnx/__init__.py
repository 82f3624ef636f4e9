"""Exports models to ONNX, and finds the library that runs their operators in ONNX Runtime.

Importing this imports neither PyTorch nor ONNX, so a machine that only runs models needs neither.
"""

import ctypes
import os
from pathlib import Path
from typing import Any

from bevops import _native

__all__ = ["export", "library_path"]


def export(
    model: Any,
    args: tuple[Any, ...],
    path: str | os.PathLike[str],
    *,
    portable: bool = False,
    **options: Any,
) -> Any:
    """Writes a PyTorch model that calls bevops, directly or through its adapters, to an ONNX file.

    It needs PyTorch 2.6 or later, and the package `onnxscript`.

    Args:
        model: A `torch.nn.Module`, or a `torch.export.ExportedProgram`.
        args: Example arguments of the model.
        path: The file to write.
        portable: Whether to write standard operators only, as TensorRT and OpenVINO need. An
            operator that has no such form then raises `NotImplementedError`. Otherwise each call
            is one node, which the library of `library_path` runs. The file also holds the standard
            forms that there are, for sessions without the library.
        options: For `torch.onnx.export`, such as `dynamic_shapes` and `input_names`. Weights stay
            in the file unless they are too large for it, or `external_data` is True.

    Returns:
        The `torch.onnx.ONNXProgram` that was written.
    """
    from bevops.onnx import exporting

    return exporting.export(model, args, path, portable, options)


def library_path() -> str:
    """Finds the library to give to ONNX Runtime's `register_custom_ops_library`.

    Returns:
        The path of a shared library, which also works in a process with no Python.

    Raises:
        RuntimeError: If bevops was built without ONNX Runtime's headers.
    """
    path = str(Path(_native.__file__).with_name("libbevops_kernels.so"))
    if not hasattr(ctypes.CDLL(path), "RegisterCustomOps"):
        raise RuntimeError(
            "library_path: this bevops was built without ONNX Runtime's headers, so it has no "
            "operators for that runtime. Install a released wheel. Or get the headers, from "
            "conda-forge's onnxruntime-cpp or from a release of ONNX Runtime, and build again with "
            "CMAKE_PREFIX_PATH set to the folder that holds their include/."
        )
    return path
