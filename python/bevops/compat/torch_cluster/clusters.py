"""torch_cluster's assignments of points to clusters."""

from itertools import accumulate
from operator import mul

import torch
from torch import Tensor

from bevops.compat._conditions import is_as_long
from bevops.compat._errors import own_errors
from bevops.compat.torch_cluster.searches import knn


@own_errors()
def grid_cluster(
    pos: Tensor, size: Tensor, start: Tensor | None = None, end: Tensor | None = None
) -> Tensor:
    """Each point's cell as one number, with the first axis fastest.

    The grid runs from `start` to `end`, by default the points' own bounds, and includes its end.
    """
    points = pos.detach()[:, None] if pos.ndim == 1 else pos.detach().flatten(1)
    for name, given in (("size", size), ("start", start), ("end", end)):
        if given is not None and given.numel() != points.shape[1]:
            raise ValueError(
                f"grid_cluster: {name} must be {points.shape[1]} numbers, got {list(given.shape)}"
            )
    if points.shape[0] == 0:
        return pos.new_empty(0, dtype=torch.long)
    low = points.amin(0) if start is None else start.flatten()
    high = points.amax(0) if end is None else end.flatten()
    counts = ((high - low) / size.flatten()).long() + 1
    # Not cumprod, which the ONNX exporter lacks.
    strides = torch.stack(list(accumulate(counts.unbind()[:-1], mul, initial=counts.new_ones(()))))
    return (((points - low) / size.flatten()).long() * strides).sum(1)


@own_errors(x="y", y="x", batch_x="batch_y", batch_y="batch_x")
def nearest(
    x: Tensor, y: Tensor, batch_x: Tensor | None = None, batch_y: Tensor | None = None
) -> Tensor:
    """For each point of `x`, the index of the nearest point of `y` in its scene."""
    found = knn(y, x, 1, batch_y, batch_x)[1]
    if not is_as_long(found, x):
        # In knn's names, which the decorator exchanges.
        raise ValueError(
            "nearest: every point of y must be finite, and have a finite point of x in its scene, "
            f"got {x.shape[0] - found.shape[0]} without"
        )
    return found
