"""The operators on point clouds."""

from bevops.points.farthest import farthest_point_sample
from bevops.points.neighbors import Keep as Keep
from bevops.points.neighbors import knn, knn_graph, radius, radius_graph, radius_padded
from bevops.points.voxels import voxel_coords, voxel_reduce, voxel_reduce_backward, voxelize

__all__ = [
    "farthest_point_sample",
    "knn",
    "knn_graph",
    "radius",
    "radius_graph",
    "radius_padded",
    "voxel_coords",
    "voxel_reduce",
    "voxel_reduce_backward",
    "voxelize",
]
