"""torch_scatter's reductions by offsets, along the last axis of `indptr`. `out` is overwritten."""

import math

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops
from bevops.compat._conditions import holds
from bevops.compat._errors import own_errors
from bevops.compat._offsets import offsets_passed
from bevops.compat.torch_scatter.coo import gather_coo, last_axis
from bevops.compat.torch_scatter.groups import (
    Reduction,
    broadcast,
    check_integers,
    check_out,
    highest,
    needs_winners,
    reducible,
    size_of,
    written,
)

__all__ = [
    "gather_csr",
    "segment_add_csr",
    "segment_csr",
    "segment_max_csr",
    "segment_mean_csr",
    "segment_min_csr",
    "segment_sum_csr",
]

_OWN_ERRORS = own_errors(values="src", ptr="indptr", index="indptr")
_REDUCTIONS: dict[str, Reduction] = {
    "sum": "sum",
    "add": "sum",
    "mean": "mean",
    "min": "min",
    "max": "max",
}


def _offsets(src: Tensor, indptr: Tensor) -> tuple[int, Tensor]:
    """The axis, and one row of offsets if it serves all, or else one for each leading position."""
    dim = last_axis("indptr", indptr, src)
    check_integers("indptr", indptr)
    if not indptr.shape[dim]:
        return dim, indptr.new_zeros(1)
    if any(size not in (1, own) for size, own in zip(indptr.shape[:dim], src.shape, strict=False)):
        raise ValueError(
            f"segment: indptr must broadcast to the leading {list(src.shape[:dim])} of src, "
            f"got {list(indptr.shape)}"
        )
    if math.prod(indptr.shape[:dim]) == 1:
        return dim, indptr.flatten()
    return dim, indptr.expand(*src.shape[:dim], -1)


def _require_rising(indptr: Tensor, length: int) -> None:
    is_wrong = (indptr.diff(prepend=indptr[..., :1] * 0) < 0) | (indptr > length)
    if not holds(~is_wrong.any(), "segment: indptr must rise, and stay within src"):
        raise ValueError(
            f"segment: indptr must rise from 0 or more to at most {length}, "
            f"got {indptr[is_wrong][0]}"
        )


def _segment(src: Tensor, indptr: Tensor, reduce: Reduction, with_places: bool) -> list[Tensor]:
    """The reduction, and then its places if they are wanted."""
    dim, indptr = _offsets(src, indptr)
    length, values = src.shape[dim], reducible(src)

    def run(rows: Tensor, ptr: Tensor) -> list[Tensor]:
        if with_places or needs_winners(rows, reduce):
            return list(bevops.segment(rows, ptr, reduce, return_indices=True))[: 1 + with_places]
        return [bevops.segment(rows, ptr, reduce)]

    if indptr.ndim == 1:
        results = [each.movedim(0, dim) for each in run(values.movedim(dim, 0), indptr)]
    else:
        # The lanes lie end to end. What is between two of them makes a segment that is cut off.
        _require_rising(indptr, length)
        lanes = math.prod(src.shape[:dim])
        starts = torch.arange(lanes, device=indptr.device).view(*src.shape[:dim], 1) * length
        ptr = torch.cat([(indptr + starts).flatten(), starts.new_full((1,), lanes * length)])
        results = [
            each.reshape(*indptr.shape, *each.shape[1:]).narrow(dim, 0, indptr.shape[dim] - 1)
            for each in run(values.flatten(0, dim), ptr)
        ]
        if with_places:
            results[1] = results[1] - broadcast(starts, results[1], dim)
    if with_places:
        results[1] = results[1].where(results[1] >= 0, length)
    return [results[0].contiguous().to(src.dtype), *[each.contiguous() for each in results[1:]]]


@_OWN_ERRORS
def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """The sum, mean, minimum or maximum of each segment. An empty one gives 0."""
    if reduce not in _REDUCTIONS:
        raise ValueError(f"segment: reduce must be sum, add, mean, min or max, got {reduce!r}")
    if reduce == "mean" and not src.is_floating_point():
        # torch_scatter rounds towards 0 here, and bevops down.
        sums = _segment(src.long(), indptr, "sum", False)[0]
        counts = broadcast(indptr.diff().clamp(min=1), sums, indptr.ndim - 1)
        return written(out, sums.div(counts, rounding_mode="trunc").to(src.dtype))
    return written(out, _segment(src, indptr, _REDUCTIONS[reduce], False)[0])


@_OWN_ERRORS
def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sum of each segment."""
    return segment_csr(src, indptr, out, "sum")


@_OWN_ERRORS
def segment_add_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """`segment_sum_csr`."""
    return segment_csr(src, indptr, out, "sum")


@_OWN_ERRORS
def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The mean of each segment, rounded towards 0 for integers."""
    return segment_csr(src, indptr, out, "mean")


@_OWN_ERRORS
def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's least value, and its place. An empty one gives 0 and the axis's length."""
    best, places = _segment(src, indptr, "min", True)
    return written(out, best), places


@_OWN_ERRORS
def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's greatest value, and its place. An empty one gives 0 and the axis's length."""
    best, places = _segment(src, indptr, "max", True)
    return written(out, best), places


@_OWN_ERRORS
def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats each row of `src` over its segment. Rows in no segment are 0, or stay as in `out`."""
    dim, indptr = _offsets(src, indptr)
    if indptr.shape[-1] != src.shape[dim] + 1:
        raise ValueError(
            f"segment: indptr must have {src.shape[dim] + 1} offsets, one more than src has rows, "
            f"got {indptr.shape[-1]}"
        )
    if out is not None and out.ndim == src.ndim:
        length = out.shape[dim]
    else:
        length = size_of(highest(indptr, 0))
    _require_rising(indptr, length)
    # Groups 0 and G + 1 are the rows before and after all segments.
    lanes = indptr.shape[:-1] or [1] * dim
    index = offsets_passed(indptr, length).reshape(*lanes, length)
    gathered = gather_coo(pad(src, (0, 0) * (src.ndim - 1 - dim) + (1, 1)), index)
    if out is None:
        return gathered
    check_out(out, gathered)
    is_inside = broadcast((index > 0) & (index <= src.shape[dim]), out, dim)
    return out.copy_(gathered.where(is_inside, out))
