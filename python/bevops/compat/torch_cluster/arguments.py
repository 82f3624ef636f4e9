"""torch_cluster's arguments as bevops takes them."""

import torch
from torch import Tensor

from bevops.compat._types import widened


def _directions(points: Tensor) -> Tensor:
    """Unit vectors. A row of zeros has no cosine: it becomes NaN, and so nobody's neighbour."""
    # Scaled first, the squares neither overflow nor vanish.
    scaled = points / points.abs().amax(1, keepdim=True)
    lengths: Tensor = torch.linalg.vector_norm(scaled, dim=1, keepdim=True)
    return scaled / lengths


def as_points(x: Tensor, cosine: bool = False) -> Tensor:
    """Floating-point `[N,D]`. Between unit vectors, the nearest has the largest cosine."""
    points = x[:, None] if x.ndim == 1 else x
    points = points if points.is_floating_point() else points.double()
    if cosine and points.ndim == 2 and points.numel():
        return _directions(widened(points.detach()))
    return points


def as_ids(batch: Tensor | None) -> Tensor | None:
    """Batch ids of any type, such as a column of the points."""
    if not isinstance(batch, Tensor) or batch.dtype in (torch.int32, torch.int64):
        return batch
    return (batch.floor() if batch.is_floating_point() else batch).long()


def as_cap(max_num_neighbors: int | None) -> int | None:
    """A negative cap is none."""
    return None if max_num_neighbors is None or max_num_neighbors < 0 else max_num_neighbors
