"""The kernels that search and sample points. Their distances are squared."""

from torch import Tensor

from bevops.compat._types import widened
from bevops.compat.extensions.calls import fill, fill_each
from bevops.compat.mmcv.grouping import grouping_operation
from bevops.compat.mmcv.kernels.calling import gradients, kernel
from bevops.compat.mmcv.neighbors import ball_query, chamfer_distance, knn, three_nn
from bevops.compat.mmcv.sampling import furthest_point_sample, furthest_point_sample_with_dist

__all__ = [
    "ball_query_forward",
    "chamfer_distance_backward",
    "chamfer_distance_forward",
    "furthest_point_sampling_forward",
    "furthest_point_sampling_with_dist_forward",
    "knn_forward",
    "stack_ball_query_forward",
    "three_nn_forward",
]


def _squares(queries: Tensor, points: Tensor, indices: Tensor) -> Tensor:
    """`[B,M,K]`: from each query to its points."""
    found = grouping_operation(widened(points).mT, indices)
    return (found - widened(queries).mT[..., None]).square().sum(1)


@kernel
def knn_forward(
    xyz_tensor: Tensor, new_xyz_tensor: Tensor, idx_tensor: Tensor, dist2_tensor: Tensor,
    b: int, n: int, m: int, nsample: int,
) -> None:  # fmt: skip
    indices = knn(nsample, xyz_tensor, new_xyz_tensor).mT
    fill_each((idx_tensor, dist2_tensor), (indices, _squares(new_xyz_tensor, xyz_tensor, indices)))
    dist2_tensor[..., xyz_tensor.shape[1] :] = 1e10  # mmcv's mark of a spare slot


@kernel
def three_nn_forward(
    unknown_tensor: Tensor, known_tensor: Tensor, dist2_tensor: Tensor, idx_tensor: Tensor,
    b: int, n: int, m: int,
) -> None:  # fmt: skip
    distances, indices = three_nn(widened(unknown_tensor), known_tensor)
    fill_each((dist2_tensor, idx_tensor), (distances.square(), indices))


@kernel
def ball_query_forward(
    new_xyz_tensor: Tensor, xyz_tensor: Tensor, idx_tensor: Tensor,
    b: int, n: int, m: int, min_radius: float, max_radius: float, nsample: int,
) -> None:  # fmt: skip
    fill(idx_tensor, ball_query(min_radius, max_radius, nsample, xyz_tensor, new_xyz_tensor))


@kernel
def stack_ball_query_forward(
    new_xyz_tensor: Tensor, new_xyz_batch_cnt: Tensor, xyz_tensor: Tensor, xyz_batch_cnt: Tensor,
    idx_tensor: Tensor, max_radius: float, nsample: int,
) -> None:  # fmt: skip
    scenes = xyz_tensor, new_xyz_tensor, xyz_batch_cnt, new_xyz_batch_cnt
    fill(idx_tensor, ball_query(0, max_radius, nsample, *scenes))


@kernel
def furthest_point_sampling_forward(
    points_tensor: Tensor, temp_tensor: Tensor, idx_tensor: Tensor, b: int, n: int, m: int
) -> None:
    fill(idx_tensor, furthest_point_sample(points_tensor, m))


@kernel
def furthest_point_sampling_with_dist_forward(
    points_tensor: Tensor, temp_tensor: Tensor, idx_tensor: Tensor, b: int, n: int, m: int
) -> None:
    fill(idx_tensor, furthest_point_sample_with_dist(points_tensor, m))


@kernel
def chamfer_distance_forward(
    xyz1: Tensor, xyz2: Tensor, dist1: Tensor, dist2: Tensor, idx1: Tensor, idx2: Tensor
) -> None:
    fill_each((dist1, dist2, idx1, idx2), chamfer_distance(xyz1, xyz2))


@kernel
def chamfer_distance_backward(
    xyz1: Tensor, xyz2: Tensor, idx1: Tensor, idx2: Tensor,
    graddist1: Tensor, graddist2: Tensor, gradxyz1: Tensor, gradxyz2: Tensor,
) -> None:  # fmt: skip
    def total(a: Tensor, b: Tensor) -> Tensor:
        there = _squares(a, b, idx1[..., None])[..., 0] * graddist1
        return there.sum() + (_squares(b, a, idx2[..., None])[..., 0] * graddist2).sum()

    fill_each((gradxyz1, gradxyz2), gradients(total, graddist1.new_ones(()), xyz1, xyz2))
