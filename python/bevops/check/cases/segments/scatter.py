from dataclasses import replace

import numpy as np

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw


def _values(draw: Draw, n: int, row: tuple[int, ...], dtype: str) -> Arrays:
    values = draw.normal(n, *row) if dtype == "float32" else draw.integers(-1000, 1000, n, *row)
    return [values.astype(dtype)]


def _by_index(
    draw: Draw,
    n: int,
    row: tuple[int, ...] = (3,),
    groups: int = 4,
    crowded: bool = False,
    dtype: str = "float32",
) -> Arrays:
    index = draw.integers(0, groups, n)
    if crowded:
        index[np.arange(n) % 8 > 0] = 2
    return [*_values(draw, n, row, dtype), index]


def _by_offsets(
    draw: Draw, n: int, row: tuple[int, ...] = (3,), groups: int = 5, dtype: str = "float32"
) -> Arrays:
    """The first group is empty, and the last row is in none."""
    ptr = np.sort(draw.integers(0, max(n, 1), groups + 1))
    ptr[:2], ptr[-1] = 0, max(n - 1, 0)
    return [*_values(draw, n, row, dtype), ptr]


def _of_integers(case: OperatorCase) -> OperatorCase:
    return replace(case, features=(), differentiable=(), takes_float64=False)


_SCATTER = OperatorCase(
    "scatter",
    _by_index,
    {"size": 6},
    features=(0,),
    differentiable=(0,),
    twice_differentiable=True,
    large_size=5000,  # CUDA reduces a group of thousands of rows in two levels
)
_SEGMENT = replace(_SCATTER, name="segment", make=_by_offsets, options={"reduce": "min"})
_SOFTMAX = replace(_SCATTER, name="scatter_softmax", twice_differentiable=False)

CASES = {
    "scatter": _SCATTER,
    "scatter max, no size": replace(
        _SCATTER, options={"reduce": "max", "return_indices": True}, fixed_size=False
    ),
    "scatter mean, narrow, sparse": other_kernels(
        _SCATTER, {"reduce": "mean", "size": 9000}, row=(), groups=9000
    ),
    "scatter sum, packed, crowded": other_kernels(
        _SCATTER, {"size": 50}, row=(2, 16), groups=50, crowded=True
    ),
    "scatter min, wide": replace(
        other_kernels(_SCATTER, {"reduce": "min", "size": 30}, row=(150,), groups=30),
        large_size=300,
    ),
    "scatter mean of integers": _of_integers(
        other_kernels(_SCATTER, {"reduce": "mean", "size": 6}, dtype="int64")
    ),
    "segment": _SEGMENT,
    "segment mean, packed": other_kernels(_SEGMENT, {"reduce": "mean"}, row=(24,), groups=2),
    "segment max of integers": _of_integers(
        other_kernels(
            _SEGMENT, {"reduce": "max", "return_indices": True}, row=(), groups=300, dtype="int32"
        )
    ),
    "scatter_softmax": _SOFTMAX,
    "scatter_softmax packed, crowded": other_kernels(
        _SOFTMAX, {"size": 50}, row=(16,), groups=50, crowded=True
    ),
    "scatter_softmax narrow, no size": replace(
        other_kernels(_SOFTMAX, row=(), groups=700), options={}, waits=True
    ),
}
