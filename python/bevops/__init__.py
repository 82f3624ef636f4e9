"""Operators for driving perception, for NumPy arrays and PyTorch tensors.

Every function returns the kind of array that it is given, on the same device. Importing bevops
does not import PyTorch.
"""

from bevops._native import (
    get_num_threads,
    set_num_threads,
    set_vector_target,
    vector_target,
    vector_targets,
)
from bevops._native import version as _version
from bevops.attention import (
    geometric_kernel_attention,
    geometric_kernel_attention_backward,
    la_preprocess,
)
from bevops.boxes import boxes_overlap_bev
from bevops.neighbors import radius, radius_padded
from bevops.planning import ArraySpec, Plan, Platform, plan
from bevops.sampling import grid_sample, grid_sample_backward
from bevops.schemas import Schema, operators, schema

__version__ = _version()

__all__ = [
    "ArraySpec",
    "Plan",
    "Platform",
    "Schema",
    "boxes_overlap_bev",
    "geometric_kernel_attention",
    "geometric_kernel_attention_backward",
    "get_num_threads",
    "grid_sample",
    "grid_sample_backward",
    "la_preprocess",
    "operators",
    "plan",
    "radius",
    "radius_padded",
    "schema",
    "set_num_threads",
    "set_vector_target",
    "vector_target",
    "vector_targets",
]
