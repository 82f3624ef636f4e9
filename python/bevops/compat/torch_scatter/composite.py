"""torch_scatter's softmax, and what it builds from several reductions."""

import torch
from torch import Tensor

from bevops.compat._originals import or_original
from bevops.compat.torch_scatter.groups import Groups, check_out
from bevops.compat.torch_scatter.scatters import OWN_ERRORS, summed

__all__ = ["scatter_log_softmax", "scatter_logsumexp", "scatter_softmax", "scatter_std"]

_STD_EPSILON = 1e-6


def _check_floating(src: Tensor) -> None:
    if not src.is_floating_point():
        raise ValueError(f"scatter: src must be floating, got {src.dtype}")


def _peaks(groups: Groups, src: Tensor) -> Tensor:
    """What keeps the exponentials in range. Results do not depend on it."""
    return groups.reduce(src.detach(), "max").nan_to_num(torch.nan, 0, 0)


@OWN_ERRORS
def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax within each group."""
    _check_floating(src)
    shares = Groups(src, index, dim, dim_size).softmax(src)
    # The gradient reads the operator's result, and models may drop out of theirs in place.
    return shares.clone() if shares.requires_grad else shares


@OWN_ERRORS
def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`, with `eps` added to each sum."""
    _check_floating(src)
    groups = Groups(src, index, dim, dim_size)
    shifted = src - groups.spread(_peaks(groups, src))
    return shifted - (groups.spread(groups.reduce(shifted.exp(), "sum")) + eps).log()


@OWN_ERRORS
def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of each group's sum of exponentials, or 0 if that sum is 0."""
    _check_floating(src)
    groups = Groups(src, index, dim, dim_size, out)
    peaks = _peaks(groups, src)
    if out is not None:
        check_out(out, peaks)
        is_higher = (out > peaks) | (groups.counts(src) == 0)
        peaks = out.detach().where(is_higher & out.isfinite(), peaks)
    sums = groups.reduce((src - groups.spread(peaks)).exp(), "sum")
    if out is not None:
        sums = sums + (out - peaks).exp()
    is_empty = sums == 0
    result = ((sums.masked_fill(is_empty, 1) + eps).log() + peaks).masked_fill(is_empty, 0)
    return result if out is None else out.copy_(result)


@or_original()
@OWN_ERRORS
def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Each group's standard deviation. `out` only collects the squared deviations."""
    groups = Groups(src, index, dim, dim_size, out)
    values = src if src.is_floating_point() else src.to(torch.get_default_dtype())
    squares = summed(groups, (values - groups.spread(groups.reduce(values, "mean"))).square(), out)
    wide = torch.promote_types(squares.dtype, torch.float32)
    divisors = (groups.counts(src) - int(unbiased)).clamp(min=1).to(wide) + _STD_EPSILON
    # The root's slope at 0 is infinite, and a group of one row is common.
    is_flat = squares == 0
    roots = (squares.masked_fill(is_flat, 1) / divisors).sqrt()
    return roots.masked_fill(is_flat, 0).to(squares.dtype)
