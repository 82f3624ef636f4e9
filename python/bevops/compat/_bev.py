"""Pooling of points that come with their cell's coordinates."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import bevops
from bevops._arrays import is_tensor


def pool_points(features: Any, coords: Any, shape: Sequence[int]) -> Any:
    """A view `[B,C,Z,Y,X]` of the sums of `features [N,C]` at `coords [N,4]`: (y, x, z, scene)."""
    library = import_module("torch" if is_tensor(features) else "numpy")
    batch, layers, height, width, channels = shape
    y, x, z, scene = (coords.long() if is_tensor(coords) else coords.astype("int64")).T
    cells = ((scene * layers + z) * height + y) * width + x
    # A coordinate out of range would name another cell. As -1, bev_pool refuses it.
    inside = (coords >= 0).all(1) & (y < height) & (x < width) & (z < layers) & (scene < batch)
    cells = library.where(inside, cells, -1)
    rows = library.ones_like(cells).cumsum(0) - 1
    # The features have no batch axis, so the scenes are stacked along z.
    stacked = (1, batch * layers, height, width, channels)
    grid = bevops.bev_pool(None, features[None, None, None], None, rows, cells, stacked)
    return grid.reshape(channels, batch, layers, height, width).swapaxes(0, 1)
