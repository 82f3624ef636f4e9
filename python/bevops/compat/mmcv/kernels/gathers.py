"""The kernels that gather point features. Their gradients are added to the caller's tensors."""

from collections.abc import Callable
from typing import Any

from torch import Tensor

from bevops.compat.extensions.calls import fill
from bevops.compat.mmcv.assign_score import assign_score_withk
from bevops.compat.mmcv.grouping import gather_points, grouping_operation, three_interpolate
from bevops.compat.mmcv.kernels.calling import gradients, kernel

__all__ = [
    "assign_score_withk_backward",
    "assign_score_withk_forward",
    "gather_points_backward",
    "gather_points_forward",
    "group_points_backward",
    "group_points_forward",
    "stack_group_points_backward",
    "stack_group_points_forward",
    "three_interpolate_backward",
    "three_interpolate_forward",
]


def _add_gradient(room: Tensor, grad: Tensor, gather: Callable[..., Tensor], *others: Any) -> None:
    """A gather is linear, so any features of the right shape have the same gradient."""
    room.add_(gradients(lambda features: gather(features, *others), grad, room)[0])


@kernel
def gather_points_forward(
    points_tensor: Tensor, idx_tensor: Tensor, out_tensor: Tensor,
    b: int, c: int, n: int, npoints: int,
) -> None:  # fmt: skip
    fill(out_tensor, gather_points(points_tensor, idx_tensor))


@kernel
def gather_points_backward(
    grad_out_tensor: Tensor, idx_tensor: Tensor, grad_points_tensor: Tensor,
    b: int, c: int, n: int, npoints: int,
) -> None:  # fmt: skip
    _add_gradient(grad_points_tensor, grad_out_tensor, gather_points, idx_tensor)


@kernel
def group_points_forward(
    points_tensor: Tensor, idx_tensor: Tensor, out_tensor: Tensor,
    b: int, c: int, n: int, npoints: int, nsample: int,
) -> None:  # fmt: skip
    fill(out_tensor, grouping_operation(points_tensor, idx_tensor))


@kernel
def group_points_backward(
    grad_out_tensor: Tensor, idx_tensor: Tensor, grad_points_tensor: Tensor,
    b: int, c: int, n: int, npoints: int, nsample: int,
) -> None:  # fmt: skip
    _add_gradient(grad_points_tensor, grad_out_tensor, grouping_operation, idx_tensor)


@kernel
def stack_group_points_forward(
    features_tensor: Tensor, features_batch_cnt_tensor: Tensor,
    idx_tensor: Tensor, idx_batch_cnt_tensor: Tensor, out_tensor: Tensor,
    b: int, c: int, m: int, nsample: int,
) -> None:  # fmt: skip
    counts = features_batch_cnt_tensor, idx_batch_cnt_tensor
    fill(out_tensor, grouping_operation(features_tensor, idx_tensor, *counts))


@kernel
def stack_group_points_backward(
    grad_out_tensor: Tensor, idx_tensor: Tensor, idx_batch_cnt_tensor: Tensor,
    features_batch_cnt_tensor: Tensor, grad_features_tensor: Tensor,
    b: int, c: int, m: int, n: int, nsample: int,
) -> None:  # fmt: skip
    counts = features_batch_cnt_tensor, idx_batch_cnt_tensor
    _add_gradient(grad_features_tensor, grad_out_tensor, grouping_operation, idx_tensor, *counts)


@kernel
def three_interpolate_forward(
    points_tensor: Tensor, idx_tensor: Tensor, weight_tensor: Tensor, out_tensor: Tensor,
    b: int, c: int, m: int, n: int,
) -> None:  # fmt: skip
    fill(out_tensor, three_interpolate(points_tensor, idx_tensor, weight_tensor))


@kernel
def three_interpolate_backward(
    grad_out_tensor: Tensor, idx_tensor: Tensor, weight_tensor: Tensor, grad_points_tensor: Tensor,
    b: int, c: int, n: int, m: int,
) -> None:  # fmt: skip
    _add_gradient(grad_points_tensor, grad_out_tensor, three_interpolate, idx_tensor, weight_tensor)


@kernel
def assign_score_withk_forward(
    points: Tensor, centers: Tensor, scores: Tensor, knn_idx: Tensor, output: Tensor,
    B: int, N0: int, N1: int, M: int, K: int, O: int, aggregate: int,  # noqa: E741
) -> None:  # fmt: skip
    fill(output, assign_score_withk(scores, points, centers, knn_idx))


@kernel
def assign_score_withk_backward(
    grad_out: Tensor, points: Tensor, centers: Tensor, scores: Tensor, knn_idx: Tensor,
    grad_points: Tensor, grad_centers: Tensor, grad_scores: Tensor,
    B: int, N0: int, N1: int, M: int, K: int, O: int, aggregate: int,  # noqa: E741
) -> None:  # fmt: skip
    found = gradients(
        lambda *floats: assign_score_withk(floats[0], floats[1], floats[2], knn_idx),
        grad_out,
        *(scores, points, centers),
    )
    for room, gradient in zip((grad_scores, grad_points, grad_centers), found, strict=True):
        room.add_(gradient)
