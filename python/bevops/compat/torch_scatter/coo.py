"""torch_scatter's reductions by sorted ids. They run along the last axis of `index`."""

from torch import Tensor

from bevops.compat.torch_scatter.groups import Groups, written
from bevops.compat.torch_scatter.scatters import (
    OWN_ERRORS,
    scatter,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_sum,
)

__all__ = [
    "gather_coo",
    "segment_add_coo",
    "segment_coo",
    "segment_max_coo",
    "segment_mean_coo",
    "segment_min_coo",
    "segment_sum_coo",
]


def last_axis(argument: str, index: Tensor, src: Tensor) -> int:
    if not 1 <= index.ndim <= src.ndim:
        raise ValueError(
            f"segment: {argument} must have 1 to {src.ndim} axes, as src has, got {index.ndim}"
        )
    return index.ndim - 1


@OWN_ERRORS
def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_sum`."""
    return scatter_sum(src, index, last_axis("index", index, src), out, dim_size)


@OWN_ERRORS
def segment_add_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_sum`."""
    return segment_sum_coo(src, index, out, dim_size)


@OWN_ERRORS
def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """`scatter_mean`, but integers are rounded towards 0."""
    dim = last_axis("index", index, src)
    if src.is_floating_point():
        return scatter_mean(src, index, dim, out, dim_size)
    groups = Groups(src, index, dim, dim_size, out)
    sums = scatter_sum(src, index, dim, out, groups.size)
    return sums.div_(groups.counts(src).clamp_(min=1), rounding_mode="trunc")


@OWN_ERRORS
def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """`scatter_min`."""
    return scatter_min(src, index, last_axis("index", index, src), out, dim_size)


@OWN_ERRORS
def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """`scatter_max`."""
    return scatter_max(src, index, last_axis("index", index, src), out, dim_size)


@OWN_ERRORS
def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """The function above that `reduce` names, without places."""
    if reduce not in ("sum", "add", "mean", "min", "max"):
        raise ValueError(f"segment: reduce must be sum, add, mean, min or max, got {reduce!r}")
    if reduce == "mean":
        return segment_mean_coo(src, index, out, dim_size)
    return scatter(src, index, last_axis("index", index, src), out, dim_size, reduce)


@OWN_ERRORS
def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Gives each entry of `index` its group's row of `src`."""
    dim = last_axis("index", index, src)
    shape = [*src.shape[:dim], index.shape[dim], *src.shape[dim + 1 :]]
    groups = Groups(src.new_empty(()).expand(shape), index, dim, src.shape[dim])
    try:
        gathered = groups.spread(src)
    except (IndexError, RuntimeError):
        groups.require_in_range()  # Looking only now spares CUDA a synchronisation.
        raise
    return written(out, gathered)
