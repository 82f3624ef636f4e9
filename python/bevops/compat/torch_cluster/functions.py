"""torch_cluster's functions. `num_workers` and `batch_size` are hints that bevops does not need."""

from typing import Literal, TypeAlias

import torch
from torch import Tensor
from torch.nn.functional import normalize

import bevops
from bevops.compat._offsets import offsets_of

Flow: TypeAlias = Literal["source_to_target", "target_to_source"]


def as_points(x: Tensor, cosine: bool = False) -> Tensor:
    """Floating-point `[N,D]`. Between unit vectors, the nearest has the largest cosine."""
    points = x[:, None] if x.ndim == 1 else x
    points = points if points.is_floating_point() else points.double()
    if not cosine:
        return points
    # Half is widened first, as in the searches.
    return normalize(points.to(torch.promote_types(points.dtype, torch.float32)))


def _no_edges(x: Tensor) -> Tensor:
    return x.new_empty((2, 0), dtype=torch.long)


def _scenes(batch_x: Tensor | None, batch_y: Tensor | None) -> tuple[Tensor | None, Tensor | None]:
    """One side may go without ids if the other has only scene 0."""
    given = [batch for batch in (batch_x, batch_y) if batch is not None]
    return (None, None) if len(given) == 1 and not given[0].any() else (batch_x, batch_y)


def _along(name: str, flow: Flow, edges: Tensor) -> Tensor:
    if flow not in ("source_to_target", "target_to_source"):
        raise ValueError(f"{name}: flow must be source_to_target or target_to_source, got {flow!r}")
    return edges if flow == "source_to_target" else edges.flip(0)


def radius(
    x: Tensor,
    y: Tensor,
    r: float,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    max_num_neighbors: int = 32,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """`bevops.radius`. The cap keeps the lowest indices."""
    if not (x.numel() and y.numel()):
        return _no_edges(x)
    batch_x, batch_y = _scenes(batch_x, batch_y)
    x, y = as_points(x), as_points(y)
    return bevops.radius(
        x, y, r, batch_x=batch_x, batch_y=batch_y, max_num_neighbors=max_num_neighbors
    )


def radius_graph(
    x: Tensor,
    r: float,
    batch: Tensor | None = None,
    loop: bool = False,
    max_num_neighbors: int = 32,
    flow: Flow = "source_to_target",
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """`bevops.radius_graph`. No node exceeds the cap."""
    edges = bevops.radius_graph(
        as_points(x), r, batch=batch, loop=loop, max_num_neighbors=max_num_neighbors
    )
    return _along("radius_graph", flow, edges)


def knn(
    x: Tensor,
    y: Tensor,
    k: int,
    batch_x: Tensor | None = None,
    batch_y: Tensor | None = None,
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """`bevops.knn`. PyTorch Geometric looks for the word batch_size in this docstring."""
    if not (x.numel() and y.numel()):
        return _no_edges(x)
    batch_x, batch_y = _scenes(batch_x, batch_y)
    x, y = as_points(x, cosine), as_points(y, cosine)
    return bevops.knn(x, y, k, batch_x=batch_x, batch_y=batch_y)


def knn_graph(
    x: Tensor,
    k: int,
    batch: Tensor | None = None,
    loop: bool = False,
    flow: Flow = "source_to_target",
    cosine: bool = False,
    num_workers: int = 1,
    batch_size: int | None = None,
) -> Tensor:
    """`bevops.knn_graph`. No node has more than k neighbours."""
    edges = bevops.knn_graph(as_points(x, cosine), k, batch=batch, loop=loop)
    return _along("knn_graph", flow, edges)


def _offsets(src: Tensor, batch: Tensor | None) -> Tensor:
    if batch is None:
        return torch.tensor([0, len(src)], device="cpu")
    if batch.shape != src.shape[:1] or (batch.diff(prepend=batch.new_zeros(1)) < 0).any():
        raise ValueError(f"fps: batch must be {len(src)} sorted ids of 0 or more, got {batch}")
    return offsets_of(batch.bincount())


def fps(
    src: Tensor,
    batch: Tensor | None = None,
    ratio: Tensor | float | None = None,
    random_start: bool = True,
    batch_size: int | None = None,
    ptr: Tensor | list[int] | None = None,
) -> Tensor:
    """`bevops.farthest_point_sample` of a share of each scene, by default half, rounded up."""
    shares = torch.as_tensor(0.5 if ratio is None else ratio, dtype=torch.float32, device="cpu")
    if not ((shares > 0) & (shares <= 1)).all():
        raise ValueError(f"fps: ratio must be above 0 and at most 1, got {ratio}")
    if not len(src):
        return src.new_empty(0, dtype=torch.long)
    offsets = torch.as_tensor(_offsets(src, batch) if ptr is None else ptr, device="cpu")
    sizes = offsets.diff()
    if shares.numel() not in (1, len(sizes)):
        raise ValueError(f"fps: ratio must be 1 or {len(sizes)} numbers, got {shares.numel()}")
    # In float32, as there: in float64, 0.07 of 100 points would be 8.
    counts = (sizes * shares).ceil().long()
    starts = torch.randint_like(sizes, 2**31 - 1) % sizes.clamp(min=1) if random_start else None
    most = max(counts.tolist(), default=0)
    picks = bevops.farthest_point_sample(
        as_points(src).flatten(1), most, ptr=offsets, counts=counts, starts=starts
    )
    return picks[picks >= 0]
