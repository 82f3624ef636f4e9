"""mmcv's farthest-point samples. They start from point 0, and are int32."""

import torch
from torch import Tensor, nn

import bevops
from bevops.compat._errors import own_errors

__all__ = ["furthest_point_sample", "furthest_point_sample_with_dist"]


@own_errors(points="points_xyz", count="num_points")
def furthest_point_sample(points_xyz: Tensor, num_points: int) -> Tensor:
    """`[B,num_points]`: samples of `points_xyz [B,N,3]`."""
    if points_xyz.ndim != 3:
        raise ValueError(
            f"furthest_point_sample: points_xyz must have shape [B,N,3], "
            f"got {list(points_xyz.shape)}"
        )
    # A scene with no finite point gives -1, which the gathers would refuse.
    return bevops.farthest_point_sample(points_xyz, num_points).clamp(min=0).int()


@own_errors()
def furthest_point_sample_with_dist(points_dist: Tensor, num_points: int) -> Tensor:
    """`[B,num_points]`: samples by any distances `points_dist [B,N,N]`, picked one at a time."""
    shape = list(points_dist.shape)
    if len(shape) != 3 or shape[1] != shape[2] or (num_points > 0 and not shape[1]):
        raise ValueError(
            f"furthest_point_sample_with_dist: points_dist must have shape [B,N,N], got {shape}"
        )
    if num_points < 0:
        raise ValueError(
            f"furthest_point_sample_with_dist: num_points must be at least 0, got {num_points}"
        )
    distances, scenes = points_dist.detach(), torch.arange(shape[0], device=points_dist.device)
    picks = scenes.new_zeros(num_points, shape[0])
    nearest = distances.new_full(shape[:2], torch.inf)
    for step in range(1, num_points):
        # A NaN distance makes its point the last choice.
        nearest = nearest.minimum(distances[scenes, picks[step - 1]].nan_to_num_(-torch.inf))
        picks[step] = nearest.argmax(1)
    return picks.T.contiguous().int()


class FFPSSampler(nn.Module):
    """`PointsSampler`'s samples by coordinates and features, without mmcv's N x N distances."""

    @own_errors(num_points="npoint")
    def forward(self, points: Tensor, features: Tensor, npoint: int) -> Tensor:
        return furthest_point_sample(torch.cat([points, features.mT], 2), npoint)
