"""Operators for driving perception, for NumPy arrays and PyTorch tensors.

Every function returns the kind of array that it is given, on the same device. Importing bevops
does not import PyTorch.
"""

from bevops import ops as _ops
from bevops._native import (
    get_num_threads,
    set_num_threads,
    set_vector_target,
    vector_target,
    vector_targets,
)
from bevops._native import version as _version
from bevops.ops import *
from bevops.planning import ArraySpec, Plan, Platform, plan
from bevops.schemas import Schema, operators, schema

__version__ = _version()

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
