from typing import Any

import numpy as np
from numpy.typing import NDArray

from bevops.check.cases.draw import Arrays, Draw


def with_channels_last(image: NDArray[Any]) -> NDArray[Any]:
    return np.moveaxis(np.moveaxis(image, 1, -1).copy(), -1, 1)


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
