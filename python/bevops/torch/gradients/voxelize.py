"""The gradient of voxelize and voxelize_padded, which takes each row back to its point."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import (
    Gradients,
    again,
    derivative_of,
)
from bevops.torch.inference import keep_inside

# A row's number is split into two digits of this base, which float32 holds exactly.
_DIGIT = 2**16


def _voxelize(
    name: str, arguments: dict[str, Any], needed: set[str], grad: Tensor, *_: Tensor | None
) -> Gradients:
    # Row 0 of both lists stands for none: the padding's point, and a dropped point's slot.
    points = arguments["points"]
    owners = _slot_owners(name, arguments)
    numbers = torch.arange(1, owners.shape[0] + 1, device=owners.device)
    slots = owners.new_zeros(points.shape[0] + 1).scatter(0, owners, numbers)
    rows = torch.cat([grad.new_zeros(1, points.shape[1]), _by_slot(grad)])
    return {"points": rows.index_select(0, slots[1:])}


def _slot_owners(name: str, arguments: dict[str, Any]) -> Tensor:
    """The point in each row of each voxel, counted from 1, or 0 for padding.

    The points are voxelized again with their numbers in place of their features, so that the
    forward pass need not record them.
    """
    points = arguments["points"]
    xyz = points.detach()[:, :3].to(torch.promote_types(points.dtype, torch.float32))
    numbers = torch.arange(1, points.shape[0] + 1, device=points.device)
    digits = torch.stack([numbers // _DIGIT, numbers % _DIGIT], 1).to(xyz.dtype)
    voxels: Tensor = again(name, arguments, points=torch.cat([xyz, digits], 1))[0]
    keep_inside(voxels.shape[0])
    return _by_slot(voxels[:, :, 3].long() * _DIGIT + voxels[:, :, 4].long())


def _by_slot(by_voxel: Tensor) -> Tensor:
    count, width = by_voxel.shape[:2]
    if not isinstance(width, torch.SymInt):
        return by_voxel.flatten(0, 1)
    # Older compilers cannot merge a symbolic size with one that depends on the data.
    slots = torch.arange(count * width, device=by_voxel.device)
    return by_voxel[slots // width, slots % width]


for _name in ("voxelize", "voxelize_padded"):
    derivative_of(_name)(partial(_voxelize, _name))
