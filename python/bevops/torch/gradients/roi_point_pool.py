"""The gradient of roi_point_pool, which takes each row back to its point."""

from typing import Any

import torch
from torch import Tensor

from bevops.torch.gradients.formula import Gradients, again, derivative_of


@derivative_of("roi_point_pool", reads=("indices",))
def _roi_point_pool(
    arguments: dict[str, Any], needed: set[str], grad: Tensor, *_: Any
) -> Gradients:
    points, features, indices = arguments["points"], arguments["features"], arguments["indices"]
    *batch, count, columns = points.shape
    scenes = batch[0] if batch else 1
    # Each scene has a row more, before its points, for the empty boxes.
    first_points = torch.arange(scenes, device=grad.device) * (count + 1) + 1
    rows = indices + first_points.view(*batch, 1, 1)
    by_row = {"values": grad.flatten(0, -2), "index": rows.flatten(), "size": scenes * (count + 1)}
    sums = again("scatter", by_row)[0].view(*batch, count + 1, grad.shape[-1])[..., 1:, :]
    found = {"features": sums[..., 3:].to(features.dtype)}
    if "points" in needed:
        found["points"] = torch.nn.functional.pad(sums[..., :3], (0, columns - 3)).to(points.dtype)
    return found
