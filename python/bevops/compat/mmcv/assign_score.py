"""PAConv's weighted sum over a bank of kernels."""

from typing import Literal

import torch
from torch import Tensor

import bevops
from bevops.compat._errors import own_errors
from bevops.compat._types import widened, without_autocast

__all__ = ["assign_score_withk"]


def _weighted(features: Tensor, rows: Tensor, scores: Tensor) -> Tensor:
    """`[B,Q,K,O]`, or 0 for a row outside. `features` is an image of points by kernels."""
    batch, points, kernels, channels = features.shape
    x = torch.arange(kernels, device=rows.device, dtype=torch.int32)
    y = rows.clamp(-1, points).int().flatten(1)[:, :, None, None, None]
    sums = without_autocast(
        bevops.geometric_kernel_attention,
        features.reshape(batch, points * kernels, 1, channels),
        [[points, kernels]],
        [0],
        torch.stack(torch.broadcast_tensors(x, y), -1),
        scores.flatten(1, 2)[:, :, None, None],
    )
    is_inside = (rows >= 0) & (rows < points)
    return sums.view(*rows.shape, channels).where(is_inside[..., None], 0)


@own_errors(value="point_features", attention_weights="scores")
def assign_score_withk(
    scores: Tensor,
    point_features: Tensor,
    center_features: Tensor,
    knn_idx: Tensor,
    aggregate: Literal["sum", "avg", "max"] = "sum",
) -> Tensor:
    """`[B,O,Q,K]`: the sum over M of `scores [B,Q,K,M]` times a difference of `[B,N,M,O]` features.

    It is each neighbour's `point_features` less the first neighbour's `center_features`. A
    neighbour out of range gives 0. As in mmcv, `aggregate` changes nothing.
    """
    if aggregate not in ("sum", "avg", "max"):
        raise ValueError(
            f"assign_score_withk: aggregate must be sum, avg or max, got {aggregate!r}"
        )
    tensors = scores, point_features, center_features, knn_idx
    if (
        (scores.ndim, point_features.ndim) != (4, 4)
        or point_features.shape[::2] != scores.shape[::3]
        or (center_features.shape, knn_idx.shape) != (point_features.shape, scores.shape[:3])
    ):
        raise ValueError(
            "assign_score_withk: the four tensors must have shapes [B,Q,K,M], [B,N,M,O], "
            f"[B,N,M,O] and [B,Q,K], got {[list(each.shape) for each in tensors]}"
        )
    if knn_idx.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"assign_score_withk: knn_idx must be int32 or int64, got {knn_idx.dtype}")
    is_inside = (knn_idx >= 0) & (knn_idx < point_features.shape[1])
    centres = knn_idx[..., :1].where(is_inside, -1)
    differences = _weighted(widened(point_features), knn_idx, scores) - _weighted(
        widened(center_features), centres, scores
    )
    return differences.permute(0, 3, 1, 2).contiguous().type_as(point_features)
