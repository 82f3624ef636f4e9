from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = list[NDArray[Any]]


class Draw:
    """Random arrays of float32 and int64."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def normal(self, *shape: int) -> NDArray[Any]:
        return self._random.standard_normal(shape, np.float32)

    def uniform(self, *shape: int) -> NDArray[Any]:
        return self._random.random(shape, np.float32)

    def integers(self, low: int, high: int, *shape: int) -> NDArray[Any]:
        return self._random.integers(low, high, shape)

    def sixteenths(self, low: int, high: int, *shape: int) -> NDArray[Any]:
        """Exact in every type, and rich in ties."""
        return self.integers(low, high, *shape).astype(np.float32) / 16

    def locations(self, low: float, high: float, *shape: int) -> NDArray[Any]:
        """Odd multiples of 2^-12, which no rounding takes across a pixel's edge."""
        steps = self.integers(int(low * 2048), int(high * 2048), *shape)
        return np.asarray((2 * steps + 1) / 4096, np.float32)

    def scenes(self, count: int) -> NDArray[Any]:
        """Sorted ids of three scenes, of which the second is empty."""
        return np.sort(self._random.choice([0, 2], count))
