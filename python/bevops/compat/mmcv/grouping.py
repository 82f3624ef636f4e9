"""mmcv's gathers of point features. PyTorch's indexing does the work, and gives the gradients."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from bevops.compat._conditions import holds, is_as_long
from bevops.compat._errors import own_errors
from bevops.compat._offsets import offsets_of
from bevops.compat._types import widened

__all__ = ["gather_points", "grouping_operation", "three_interpolate"]


def _check_integers(name: str, indices: Tensor) -> None:
    if indices.dtype not in (torch.int32, torch.int64):
        raise TypeError(f"{name}: indices must be int32 or int64, got {indices.dtype}")


def _summable(features: Tensor) -> Tensor:
    """A gather's gradient is summed in the features' type, and float16 counts only to 2048."""
    return widened(features) if features.requires_grad and torch.is_grad_enabled() else features


def _gather(name: str, features: Tensor, indices: Tensor, rank: int) -> Tensor:
    if features.ndim != 3 or indices.ndim != rank or features.shape[0] != indices.shape[0]:
        raise ValueError(
            f"{name}: features must have shape [B,C,N], and indices {rank} axes with the same B, "
            f"got {list(features.shape)} and {list(indices.shape)}"
        )
    _check_integers(name, indices)
    columns = indices.flatten(1).long()[:, None].expand(-1, features.shape[1], -1)
    try:
        gathered = _summable(features).gather(2, columns)
    except (RuntimeError, IndexError):
        # Looking only now spares CUDA a synchronisation.
        outside = indices[(indices < 0) | (indices >= features.shape[2])]
        if not len(outside):
            raise
        raise ValueError(
            f"{name}: indices must be from 0 to {features.shape[2] - 1}, got {outside[0]}"
        ) from None
    return gathered.type_as(features).view(*features.shape[:2], *indices.shape[1:])


@own_errors()
def gather_points(features: Tensor, indices: Tensor) -> Tensor:
    """`[B,C,M]` from `features [B,C,N]` and `indices [B,M]`."""
    return _gather("gather_points", features, indices, 2)


@own_errors()
def grouping_operation(
    features: Tensor,
    indices: Tensor,
    features_batch_cnt: Tensor | None = None,
    indices_batch_cnt: Tensor | None = None,
) -> Tensor:
    """`[B,C,M,S]` from `features [B,C,N]` and `indices [B,M,S]`.

    With counts, the scenes are stacked: `[M,C,S]` from `[N,C]` and `[M,S]`. An index outside its
    scene, such as `ball_query`'s -1, then gives zeros.
    """
    if features_batch_cnt is None or indices_batch_cnt is None:
        return _gather("grouping_operation", features, indices, 3)
    scene = torch.repeat_interleave(indices_batch_cnt)[:, None]
    if features.ndim != 2 or indices.ndim != 2 or not is_as_long(scene, indices):
        raise ValueError(
            f"grouping_operation: stacked features must have shape [N,C], and indices "
            f"[{len(scene)},S], got {list(features.shape)} and {list(indices.shape)}"
        )
    if features_batch_cnt.shape != indices_batch_cnt.shape or not holds(
        features_batch_cnt.sum() == features.shape[0],
        "grouping_operation: features_batch_cnt must add up to the rows of features",
    ):
        raise ValueError(
            f"grouping_operation: features_batch_cnt must be {len(indices_batch_cnt)} counts that "
            f"add up to {len(features)}, got {features_batch_cnt.tolist()}"
        )
    _check_integers("grouping_operation", indices)
    inside = (indices >= 0) & (indices < features_batch_cnt[scene])
    rows = (indices + offsets_of(features_batch_cnt)[scene]).where(inside, features.shape[0])
    then_zeros = pad(_summable(features), (0, 0, 0, 1))
    # Unlike plain indexing, index_select adds up its gradient in a fixed order on the CPU.
    groups = then_zeros.index_select(0, rows.flatten()).type_as(features)
    return groups.view(*rows.shape, features.shape[1]).mT.contiguous()


@own_errors()
def three_interpolate(features: Tensor, indices: Tensor, weight: Tensor) -> Tensor:
    """`[B,C,M]`: weighted sums of `features [B,C,N]` at `indices [B,M,3]`."""
    if weight.shape != indices.shape or weight.ndim != 3:
        raise ValueError(
            "three_interpolate: indices and weight must have one shape [B,M,3], "
            f"got {list(indices.shape)} and {list(weight.shape)}"
        )
    # With the three neighbours outermost, the sum runs along contiguous rows.
    neighbours = _gather("three_interpolate", widened(features), indices.mT, 3)
    return (neighbours * weight.mT.contiguous()[:, None]).sum(2).type_as(features)
