"""Options that have a number for each axis."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from bevops._arrays import is_dlpack, is_tensor

PerAxis: TypeAlias = int | Sequence[int]


def listed(sizes: Any, axes: int) -> list[Any]:
    if isinstance(sizes, int):  # or a symbolic one, of which older compilers can ask nothing else
        return [sizes] * axes
    if isinstance(sizes, np.ndarray):
        sizes = sizes.tolist()
    if isinstance(sizes, (list, tuple)) or ((is_tensor(sizes) or is_dlpack(sizes)) and sizes.ndim):
        numbers = list(sizes)
        return numbers * (axes if len(numbers) == 1 else 1)
    return [sizes] * axes
