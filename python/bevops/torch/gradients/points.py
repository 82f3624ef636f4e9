"""Derivatives of the point-cloud operators."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, derivative_of, without_derivative
from bevops.torch.inference import keep_inside

without_derivative(
    "farthest_point_sample",
    "knn",
    "knn_graph",
    "radius",
    "radius_graph",
    "radius_padded",
    "voxel_coords",
)

# A row's number is split into two digits of this base, which float32 holds exactly.
_DIGIT = 2**16


@derivative_of("voxelize")
def _voxelize(
    arguments: dict[str, Any], needed: set[str], grad: Tensor, *_: Tensor | None
) -> Gradients:
    # Row 0 of both lists stands for none: the padding's point, and a dropped point's slot.
    points = arguments["points"]
    owners = _slot_owners(arguments)
    numbers = torch.arange(1, owners.shape[0] + 1, device=owners.device)
    slots = owners.new_zeros(points.shape[0] + 1).scatter(0, owners, numbers)
    rows = torch.cat([grad.new_zeros(1, points.shape[1]), _by_slot(grad)])
    return {"points": rows.index_select(0, slots[1:])}


def _slot_owners(arguments: dict[str, Any]) -> Tensor:
    """The point in each row of each voxel, counted from 1, or 0 for padding.

    The points are voxelized again with their numbers in place of their features, so that the
    forward pass need not record them.
    """
    points = arguments["points"]
    xyz = points.detach()[:, :3].to(torch.promote_types(points.dtype, torch.float32))
    numbers = torch.arange(1, points.shape[0] + 1, device=points.device)
    digits = torch.stack([numbers // _DIGIT, numbers % _DIGIT], 1).to(xyz.dtype)
    voxels: Tensor = again("voxelize", arguments, points=torch.cat([xyz, digits], 1))[0]
    keep_inside(voxels.shape[0])
    return _by_slot(voxels[:, :, 3].long() * _DIGIT + voxels[:, :, 4].long())


def _by_slot(by_voxel: Tensor) -> Tensor:
    count, width = by_voxel.shape[:2]
    if not isinstance(width, torch.SymInt):
        return by_voxel.flatten(0, 1)
    # Older compilers cannot merge a symbolic size with one that depends on the data.
    slots = torch.arange(count * width, device=by_voxel.device)
    return by_voxel[slots // width, slots % width]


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
