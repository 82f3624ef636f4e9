"""Sums over groups of rows."""

from bevops.ops.segments.bev_pool import *
