"""Operators for driving perception, for NumPy arrays, PyTorch tensors and any DLPack array.

Every function returns the kind of array that it is given, on the same device. Importing bevops
does not import PyTorch. The examples assume `import bevops` and `import numpy as np`.
"""

import typing as _typing
from importlib import import_module as _import_module

from bevops import _native
from bevops import ops as _ops
from bevops.ops import *
from bevops.planning import ArraySpec, Plan, Platform, plan
from bevops.schemas import Schema, operators, schema
from bevops.settings import (
    get_num_threads,
    set_num_threads,
    set_vector_target,
    vector_target,
    vector_targets,
)

__version__ = _native.version()

__all__ = [
    "ArraySpec",
    "Plan",
    "Platform",
    "Schema",
    "get_num_threads",
    "operators",
    "plan",
    "schema",
    "set_num_threads",
    "set_vector_target",
    "vector_target",
    "vector_targets",
]
__all__ += [name for name, value in vars(_ops).items() if callable(value)]

if _typing.TYPE_CHECKING:
    from bevops import onnx as onnx
else:

    def __getattr__(name: str) -> object:
        """Imports `bevops.onnx` when it is first used."""
        if name == "onnx":
            return _import_module("bevops.onnx")
        raise AttributeError(f"module 'bevops' has no attribute {name!r}")
