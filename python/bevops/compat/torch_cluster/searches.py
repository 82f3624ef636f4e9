"""torch_cluster's searches. `num_workers` and `batch_size` are hints that bevops does not need."""

from typing import Literal, TypeAlias

import torch
from torch import Tensor

import bevops
from bevops.compat._errors import own_errors
from bevops.compat.torch_cluster.arguments import as_cap, as_ids, as_points

Flow: TypeAlias = Literal["source_to_target", "target_to_source"]


def _no_edges(x: Tensor) -> Tensor:
    return x.new_empty((2, 0), dtype=torch.long)


def _scenes(batch_x: Tensor | None, batch_y: Tensor | None) -> tuple[Tensor | None, Tensor | None]:
    """One side may go without ids if the other has only scene 0."""
    batch_x, batch_y = as_ids(batch_x), as_ids(batch_y)
    given = [batch for batch in (batch_x, batch_y) if batch is not None]
    return (None, None) if len(given) == 1 and not given[0].any() else (batch_x, batch_y)


def _along(name: str, flow: Flow, edges: Tensor) -> Tensor:
    if flow not in ("source_to_target", "target_to_source"):
        raise ValueError(f"{name}: flow must be source_to_target or target_to_source, got {flow!r}")
    return edges if flow == "source_to_target" else edges.flip(0)


@own_errors(ptr_x="batch_x", ptr_y="batch_y")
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
    """`bevops.radius`. The cap keeps the lowest indices, and a negative one keeps all."""
    if not (x.numel() and y.numel()):
        return _no_edges(x)
    batch_x, batch_y = _scenes(batch_x, batch_y)
    x, y = as_points(x), as_points(y)
    return bevops.radius(
        x, y, r, batch_x=batch_x, batch_y=batch_y, max_num_neighbors=as_cap(max_num_neighbors)
    )


@own_errors()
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
        as_points(x),
        r,
        batch=as_ids(batch),
        loop=bool(loop),
        max_num_neighbors=as_cap(max_num_neighbors),
    )
    return _along("radius_graph", flow, edges)


@own_errors(ptr_x="batch_x", ptr_y="batch_y")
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


@own_errors()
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
    edges = bevops.knn_graph(as_points(x, cosine), k, batch=as_ids(batch), loop=bool(loop))
    return _along("knn_graph", flow, edges)
