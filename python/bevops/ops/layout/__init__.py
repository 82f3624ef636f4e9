"""Rearranging arrays."""

from bevops.ops.layout.la_preprocess import *
