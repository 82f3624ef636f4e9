"""The first and second derivatives of voxel_reduce."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    again,
    derivative_of,
)


# With each point's voxel kept, the backward pass need not sort again.
@derivative_of("voxel_reduce", reads=("features", "inverse"))
def _voxel_reduce(
    arguments: dict[str, Any], needed: set[str], grad: Tensor, *_: Tensor | None
) -> Gradients:
    return {"features": again("voxel_reduce_backward", arguments, grad=grad)}


@derivative_of("voxel_reduce_backward")
def _voxel_reduce_backward(
    arguments: dict[str, Any], needed: set[str], direction: Tensor
) -> Gradients:
    # It is linear in `grad`, and piecewise constant in `features`.
    if "grad" not in needed:
        return {}
    grad = arguments["grad"]
    terms = direction
    if arguments["reduce"] == "max":
        # A point below the maximum adds exactly 0, whatever its direction holds.
        won = again("voxel_reduce_backward", arguments, grad=torch.ones_like(grad)) != 0
        terms = direction.where(won, 0)
    # Row 0 takes the dropped points. Sums are in float64, so that long ones do not drift.
    rows = arguments["inverse"] + 1
    zeros = grad.new_zeros(grad.shape[0] + 1, grad.shape[1], dtype=torch.float64)
    totals = zeros.index_add(0, rows, terms.double())
    if arguments["reduce"] == "mean":
        sizes = rows.new_zeros(zeros.shape[0]).index_add(0, rows, torch.ones_like(rows))
        totals = totals / sizes.clamp(min=1)[:, None]
    return {"grad": totals[1:].to(grad.dtype)}
