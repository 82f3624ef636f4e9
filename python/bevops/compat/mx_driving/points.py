"""mx_driving's operators on batches of points, which are mmcv's."""

from torch import Tensor

from bevops.compat import mmcv
from bevops.compat._errors import own_errors
from bevops.compat.mmcv import assign_score_withk as assign_score_withk
from bevops.compat.mmcv import furthest_point_sample_with_dist as furthest_point_sample_with_dist
from bevops.compat.mmcv import knn as knn
from bevops.compat.mmcv import three_interpolate as three_interpolate
from bevops.compat.mmcv import three_nn as three_nn


@own_errors(points_xyz="point_xyz")
def furthest_point_sampling(point_xyz: Tensor, num_points: int) -> Tensor:
    """`[B,num_points]`: farthest-point samples of `point_xyz [B,N,3]`, from point 0."""
    return mmcv.furthest_point_sample(point_xyz, num_points)


@own_errors()
def group_points(features: Tensor, indices: Tensor) -> Tensor:
    """`[B,C,M,S]` from `features [B,C,N]` and `indices [B,M,S]`."""
    return mmcv.grouping_operation(features, indices)
