"""Searching and sampling point clouds."""

from bevops.ops.points.farthest_point_sample import *
from bevops.ops.points.knn_padded import *
from bevops.ops.points.neighbors import *
