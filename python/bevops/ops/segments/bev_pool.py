"""From cameras' features to the bird's-eye view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, overload

from bevops._arrays import Array, dtype_name, is_dlpack, is_tensor
from bevops._call import as_outputs, call
from bevops._dlpack import are_of_one_kind, is_jax, library_of

__all__ = ["bev_pool", "bev_pool_backward", "sort_bev_ranks"]


def _grid_of(name: str, features: Any, shape: Sequence[int]) -> Sequence[int]:
    """(Z, Y, X). The operator takes B and C from the features, where they may be symbolic."""
    if not hasattr(shape, "__len__") or len(shape) != 5:
        raise ValueError(f"{name}: shape must be (B,Z,Y,X,C), got {shape!r}")
    sizes: Sequence[int] = getattr(features, "shape", ())
    if len(sizes) == 5 and (shape[0] != sizes[0] or shape[4] != sizes[4]):
        raise ValueError(
            f"{name}: shape must have B = {sizes[0]} and C = {sizes[4]} as in features, "
            f"got {shape!r}"
        )
    return shape[1], shape[2], shape[3]


def bev_pool(
    depth: Array | None,
    features: Array,
    ranks_depth: Array | None,
    ranks_feat: Array,
    ranks_bev: Array,
    shape: Sequence[int],
    *,
    sorted: bool = False,
    out: Array | None = None,
) -> Array:
    """Sums depth-weighted camera features into a bird's-eye grid, as in BEVDet and BEVFusion.

    The ranks are flat indices that list E entries, in any order. Entry i adds
    `depth.flat[ranks_depth[i]]` times row `ranks_feat[i]` of the features to cell `ranks_bev[i]`.
    The result is twice differentiable in the depth and the features.

    Args:
        depth: `[B,N,D,H,W]`: a weight for each of N cameras' pixels at D depths. None means 1.
        features: `[B,N,H,W,C]`: a row of C channels for each pixel.
        ranks_depth: `[E]`: indices over (B,N,D,H,W). It may be None if `depth` is.
        ranks_feat: `[E]`: indices over (B,N,H,W).
        ranks_bev: `[E]`: indices over (B,Z,Y,X).
        shape: The grid's (B,Z,Y,X,C).
        sorted: Promises that `ranks_bev` never falls, as after `sort_bev_ranks`. CUDA then skips
            its own sort.
        out: An array to fill in place of a new one.

    Returns:
        `[B,C,Z,Y,X]` of `features`' type, with 0 in the cells that no entry reaches.

    Example:
        >>> depth = np.float32([0.25, 0.75]).reshape(1, 1, 2, 1, 1)  # one pixel, at two depths
        >>> features = np.float32([8]).reshape(1, 1, 1, 1, 1)
        >>> ranks = np.array([0, 1]), np.array([0, 0]), np.array([2, 0])
        >>> bevops.bev_pool(depth, features, *ranks, (1, 1, 1, 3, 1)).ravel().tolist()
        [6.0, 0.0, 2.0]
    """
    grid = _grid_of("bev_pool", features, shape)
    result: Array = call(
        "bev_pool", features, ranks_feat, ranks_bev, depth, ranks_depth, *grid, sorted, out=out
    )
    return result


def bev_pool_backward(
    grad: Array,
    depth: Array | None,
    features: Array,
    ranks_depth: Array | None,
    ranks_feat: Array,
    ranks_bev: Array,
    shape: Sequence[int],
    *,
    out: Sequence[Array | None] | None = None,
) -> tuple[Array, Array]:
    """The gradients of `bev_pool`, for use without autograd.

    Args:
        grad: `[B,C,Z,Y,X]`: the gradient of the result.
        depth: `[B,N,D,H,W]` or None, as given to the forward call, like the rest.
        features: `[B,N,H,W,C]`.
        ranks_depth, ranks_feat, ranks_bev: The entries' flat indices, `[E]` each.
        shape: The grid's (B,Z,Y,X,C).
        out: Two arrays to fill in place of new ones. The first may be None if `depth` is.

    Returns:
        `(grad_depth, grad_features)`, with the shapes of those inputs. `grad_depth` is empty if
        `depth` is None. It is float64 if any input is, and otherwise float32.

    Example:
        >>> depth = np.float32([0.25, 0.75]).reshape(1, 1, 2, 1, 1)  # one pixel, at two depths
        >>> features = np.float32([8]).reshape(1, 1, 1, 1, 1)
        >>> ranks = np.array([0, 1]), np.array([0, 0]), np.array([2, 0])
        >>> grad = np.float32([4, 0, 0]).reshape(1, 1, 1, 1, 3)
        >>> grads = bevops.bev_pool_backward(grad, depth, features, *ranks, (1, 1, 1, 3, 1))
        >>> grads[0].ravel().tolist(), grads[1].item()
        ([0.0, 32.0], 3.0)
    """
    inputs = (grad, features, ranks_feat, ranks_bev, depth, ranks_depth)
    grid = _grid_of("bev_pool_backward", features, shape)
    result: tuple[Array, Array] = call(
        "bev_pool_backward", *inputs, *grid, False, depth is not None, out=out
    )
    return result


@overload
def sort_bev_ranks(
    ranks_depth: Array, ranks_feat: Array, ranks_bev: Array, *, out: Sequence[Array] | None = ...
) -> tuple[Array, Array, Array]: ...


@overload
def sort_bev_ranks(
    ranks_depth: None,
    ranks_feat: Array,
    ranks_bev: Array,
    *,
    out: Sequence[Array | None] | None = ...,
) -> tuple[None, Array, Array]: ...


def sort_bev_ranks(
    ranks_depth: Any, ranks_feat: Any, ranks_bev: Any, *, out: Any = None
) -> tuple[Any, Any, Any]:
    """Sorts `bev_pool`'s entries by cell, so that it need not do so in every call.

    The sort is stable, so the pooled result keeps its bits.

    Args:
        ranks_depth: `[E]`: each entry's index in the depth, or None.
        ranks_feat: `[E]`: each entry's row of the features.
        ranks_bev: `[E]`: each entry's cell.
        out: Three arrays to fill in place of new ones, with None first if `ranks_depth` is None.

    Returns:
        `(ranks_depth, ranks_feat, ranks_bev)` in the new order, for `bev_pool(..., sorted=True)`.

    Example:
        >>> ranks = np.array([0, 1, 2]), np.array([7, 8, 9]), np.array([5, 3, 5])
        >>> [each.tolist() for each in bevops.sort_bev_ranks(*ranks)]
        [[1, 0, 2], [8, 7, 9], [3, 5, 5]]
    """
    given = [ranks_feat, ranks_bev] if ranks_depth is None else [ranks_depth, ranks_feat, ranks_bev]
    if not all(are_of_one_kind(ranks_bev, ranks) for ranks in given):
        kinds = [type(ranks).__name__ for ranks in given]
        raise TypeError(f"sort_bev_ranks: ranks must be all arrays or all tensors, got {kinds}")
    shapes = [tuple(ranks.shape) for ranks in given]
    if len(set(shapes)) != 1 or len(shapes[0]) != 1:
        raise ValueError(f"sort_bev_ranks: ranks must be vectors of one length, got {shapes}")
    entries = _by_cell(ranks_depth, ranks_feat, ranks_bev)
    return entries if out is None else _filled(as_outputs("sort_bev_ranks", out, 3), entries)


def _by_cell(*ranks: Any) -> tuple[Any, ...]:
    cells = ranks[-1]
    if is_dlpack(cells):
        library = library_of(cells)
        order = library.argsort(cells)  # stable, says the array API standard
        return tuple(None if each is None else library.take(each, order) for each in ranks)
    order = cells.argsort(stable=True) if is_tensor(cells) else cells.argsort(kind="stable")
    return tuple(None if each is None else each[order] for each in ranks)


def _filled(out: tuple[Any, ...], entries: tuple[Any, ...]) -> tuple[Any, ...]:
    def described(array: Any) -> str:
        if not are_of_one_kind(entries[-1], array):
            return "None" if array is None else type(array).__name__
        return f"{dtype_name(array.dtype)} {list(array.shape)}"

    for i, (given, ranks) in enumerate(zip(out, entries, strict=True)):
        must = f"sort_bev_ranks: out[{i}] must be"
        if described(given) != described(ranks):
            raise ValueError(f"{must} {described(ranks)}, got {described(given)}")
        if is_jax(given) or not getattr(getattr(given, "flags", None), "writeable", True):
            raise ValueError(f"{must} writeable, got an array that is immutable or read-only")
    for given, ranks in zip(out, entries, strict=True):
        if given is not None:
            given[...] = ranks
    return out
