"""Sums over groups of rows."""

from bevops.ops.segments.bev_pool import *
from bevops.ops.segments.scatter import *
from bevops.ops.segments.softmax import *
