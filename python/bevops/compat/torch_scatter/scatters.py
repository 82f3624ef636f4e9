"""torch_scatter's reductions by an index in any order. `out` takes part, and is returned."""

from torch import Tensor

from bevops.compat._errors import own_errors
from bevops.compat._originals import or_original
from bevops.compat.torch_scatter.groups import Groups, Reduction, broadcast, check_out

__all__ = [
    "scatter",
    "scatter_add",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_sum",
]

OWN_ERRORS = own_errors(values="src", size="dim_size")


def summed(groups: Groups, src: Tensor, out: Tensor | None) -> Tensor:
    sums = groups.reduce(src, "sum")
    if out is None:
        return sums
    check_out(out, sums)
    return out.add_(sums)


def _extremes(
    groups: Groups, src: Tensor, out: Tensor | None, reduce: Reduction
) -> tuple[Tensor, Tensor]:
    best, places = groups.extremes(src, reduce)
    if out is None:
        return best, places
    check_out(out, best)
    stays = (places == groups.length) | (out >= best if reduce == "max" else out <= best)
    stays |= out.isnan()
    return out.copy_(out.where(stays, best)), places.masked_fill(stays, groups.length)


@or_original()
@OWN_ERRORS
def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The sum of each group along `dim`."""
    return summed(Groups(src, index, dim, dim_size, out), src, out)


@or_original()
@OWN_ERRORS
def scatter_add(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """`scatter_sum`."""
    return scatter_sum(src, index, dim, out, dim_size)


@OWN_ERRORS
def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product of each group, by PyTorch's `scatter_reduce`. An empty group gives 1."""
    groups = Groups(src, index, dim, dim_size, out)
    groups.require_in_range()
    ones = src.new_ones([*src.shape[: groups.dim], groups.size, *src.shape[groups.dim + 1 :]])
    products = ones.scatter_reduce(dim, broadcast(index.long(), src, dim), src, "prod")
    if out is None:
        return products
    check_out(out, products)
    return out.mul_(products)


@or_original()
@OWN_ERRORS
def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The mean of each group, rounded down for integers. `out` is added before the division."""
    groups = Groups(src, index, dim, dim_size, out)
    if out is None:
        return groups.reduce(src, "mean")
    rounding = None if src.is_floating_point() else "floor"
    return summed(groups, src, out).div_(groups.counts(src).clamp_(min=1), rounding_mode=rounding)


@OWN_ERRORS
def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each group's least value, and its place. An empty group gives 0 and `src.size(dim)`."""
    return _extremes(Groups(src, index, dim, dim_size, out), src, out, "min")


@OWN_ERRORS
def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each group's greatest value, and its place. An empty group gives 0 and `src.size(dim)`."""
    return _extremes(Groups(src, index, dim, dim_size, out), src, out, "max")


@or_original()
@OWN_ERRORS
def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """The function above that `reduce` names, without places."""
    if reduce in ("min", "max"):
        groups = Groups(src, index, dim, dim_size, out)
        which: Reduction = "min" if reduce == "min" else "max"
        return groups.reduce(src, which) if out is None else _extremes(groups, src, out, which)[0]
    functions = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}
    if reduce not in functions:
        raise ValueError(f"scatter: reduce must be sum, add, mul, mean, min or max, got {reduce!r}")
    return functions[reduce](src, index, dim, out, dim_size)
