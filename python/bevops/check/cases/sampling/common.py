from typing import Any

import numpy as np

from bevops.check.cases.draw import Arrays, Draw


def pyramid(levels: Any) -> tuple[int, Arrays]:
    """The number of keys, and the levels' shapes and starts."""
    shapes = np.array(levels, np.int64)
    sizes = shapes.prod(-1)
    return int(sizes.sum()), [shapes, sizes.cumsum().reshape(sizes.shape) - sizes]


def attention_inputs(
    draw: Draw,
    n: int,
    reach: tuple[float, float],
    batch: int = 2,
    channels: int = 5,
    level: tuple[int, int] = (3, 4),
) -> Arrays:
    keys, levels = pyramid([level, (2, 1)])
    samples = (batch, n, 3, 2, 4)
    value = draw.normal(batch, keys, 3, channels)
    return [value, *levels, draw.locations(*reach, *samples, 2), draw.normal(*samples)]
