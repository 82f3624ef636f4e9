"""The operators that PyTorch Geometric looks for in `torch.ops`.

From 2.8 on, it ignores torch_cluster and calls pyg-lib's `torch.ops.pyg`.
"""

import warnings
from collections.abc import Callable
from functools import cache
from importlib import import_module

import torch
from torch import Tensor

import bevops
from bevops.compat._modules import refusals, require_not_imported
from bevops.compat.torch_cluster.arguments import as_cap, as_points
from bevops.compat.torch_cluster.sampling import fps
from bevops.torch import recording


def _paired_offsets(
    x: Tensor, y: Tensor, ptr_x: Tensor | None, ptr_y: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Each side's offsets stop at its own last scene, so the shorter gains empty scenes."""
    given = [
        recording.stacked([0, points.shape[0]], "cpu") if ptr is None else ptr
        for points, ptr in ((x, ptr_x), (y, ptr_y))
    ]
    length = torch.sym_max(*(ptr.shape[0] for ptr in given))
    ptr_x, ptr_y = (torch.cat([ptr, ptr[-1].expand(length - ptr.shape[0])]) for ptr in given)
    return ptr_x, ptr_y


def _fps(src: Tensor, ptr: Tensor, ratio: float, random_start: bool) -> Tensor:
    return fps(src, ratio=ratio, random_start=random_start, ptr=ptr)


def _knn(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None,
    ptr_y: Tensor | None,
    k: int,
    cosine: bool,
    num_workers: int,
) -> Tensor:
    ptr_x, ptr_y = _paired_offsets(x, y, ptr_x, ptr_y)
    return bevops.knn(as_points(x, cosine), as_points(y, cosine), k, ptr_x=ptr_x, ptr_y=ptr_y)


def _radius(
    x: Tensor,
    y: Tensor,
    ptr_x: Tensor | None,
    ptr_y: Tensor | None,
    r: float,
    max_num_neighbors: int,
    num_workers: int,
    ignore_same_index: bool,
) -> Tensor:
    cap = as_cap(max_num_neighbors)
    if ignore_same_index:
        if x is not y:
            raise ValueError("radius: ignore_same_index needs x and y to be one tensor")
        return bevops.radius_graph(as_points(x), r, ptr=ptr_x, max_num_neighbors=cap).flip(0)
    ptr_x, ptr_y = _paired_offsets(x, y, ptr_x, ptr_y)
    return bevops.radius(
        as_points(x), as_points(y), r, ptr_x=ptr_x, ptr_y=ptr_y, max_num_neighbors=cap
    )


_PAIR = "Tensor x, Tensor y, Tensor? ptr_x, Tensor? ptr_y"
_OPERATORS: dict[str, tuple[Callable[..., Tensor], str]] = {
    "fps": (_fps, "Tensor src, Tensor ptr, float ratio, bool random_start"),
    "knn": (_knn, f"{_PAIR}, int k, bool cosine, int num_workers"),
    "radius": (
        _radius,
        f"{_PAIR}, float r, int max_num_neighbors, int num_workers, bool ignore_same_index",
    ),
}


def declare_random_walk() -> None:
    """Release 2.3 fetches this operator as it is imported, if it finds torch_cluster."""
    if not hasattr(torch.ops.torch_cluster, "random_walk"):
        name = "torch_cluster::random_walk"
        arguments = "Tensor rowptr, Tensor col, Tensor start, int length, float p, float q"
        torch.library.define(name, f"({arguments}) -> (Tensor, Tensor)")
        refuse = refusals("torch_cluster")("random_walk")
        torch.library.impl(name, "CompositeImplicitAutograd", refuse)


@cache
def serve_geometric() -> None:
    require_not_imported("bevops.compat.torch_cluster", "torch_geometric")
    with warnings.catch_warnings():
        # It has found the stand-in, which the user cannot uninstall.
        warnings.filterwarnings("ignore", "'torch-(cluster|scatter)' is no longer necessary")
        flags = import_module("torch_geometric.typing")
    if not hasattr(flags, "WITH_KNN"):  # an older release, which calls torch_cluster
        return
    if flags.WITH_KNN:
        warnings.warn("PyTorch Geometric stays on pyg-lib while that is installed", stacklevel=3)
        return
    for name, (function, arguments) in _OPERATORS.items():
        torch.library.define(f"pyg::{name}", f"({arguments}) -> Tensor")
        torch.library.impl(f"pyg::{name}", "CompositeImplicitAutograd", function)
        setattr(flags, f"WITH_{name.upper()}", True)
