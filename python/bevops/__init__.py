"""Operators for driving perception, for NumPy arrays and PyTorch tensors.

Every function returns the kind of array that it is given, on the same device. Importing bevops
does not import PyTorch. The examples assume `import bevops` and `import numpy as np`.
"""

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
