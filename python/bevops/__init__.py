"""Operators for driving perception, for NumPy arrays and PyTorch tensors.

Every function returns the kind of array that it is given, on the same device. Importing bevops
does not import PyTorch.
"""

from bevops import attention, boxes, cameras, points, sampling
from bevops._native import (
    get_num_threads,
    set_num_threads,
    set_vector_target,
    vector_target,
    vector_targets,
)
from bevops._native import version as _version
from bevops.attention import *
from bevops.boxes import *
from bevops.cameras import *
from bevops.planning import ArraySpec, Plan, Platform, plan
from bevops.points import *
from bevops.sampling import *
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
__all__ += attention.__all__
__all__ += boxes.__all__
__all__ += cameras.__all__
__all__ += points.__all__
__all__ += sampling.__all__
