"""mmcv's count of cells in a grid of voxels."""

import math
from typing import Any

import torch
from torch import Tensor

from bevops.torch import recording

# Nearer than this to a whole number, a quotient gives the same count however it is rounded.
_CLEARLY_WHOLE = 0.25


def _float32(number: Any) -> Any:
    if isinstance(number, Tensor):
        return number.float().double()
    # In plain arithmetic, which torch.compile folds.
    fraction, exponent = math.frexp(number)
    return math.ldexp(round(fraction * 2**24), exponent - 24)


def _high_end(low: Any, high: Any, size: Any) -> Any:
    """Of floats, or of float64 tensors."""
    quotient = _float32(_float32(_float32(high) - _float32(low)) / _float32(size))
    cells = (quotient + 0.5) // 1
    is_unclear = (cells >= 1) & (abs((high - low) / size - cells) >= _CLEARLY_WHOLE)
    if isinstance(is_unclear, Tensor):
        return torch.where(is_unclear, low + cells * size, high)
    return low + cells * size if is_unclear else high


def _live_range(voxel_size: Any, coors_range: Any) -> Any:
    sizes, bounds = (
        recording.stacked(each, "cpu", torch.float64) for each in (voxel_size, coors_range)
    )
    if sizes.shape != (3,) or bounds.shape != (6,):
        return coors_range
    return torch.cat([bounds[:3], _high_end(bounds[:3], bounds[3:], sizes)])


def range_with_mmcv_cells(voxel_size: Any, coors_range: Any) -> Any:
    """A range in which bevops counts the cells that mmcv does in `coors_range`.

    mmcv rounds a float32 quotient: -2 to 6.2 by 0.4 has 21 cells, and -3 to 5.4 by 0.8 has 10.
    """
    if recording.is_under_way() and recording.is_live([voxel_size, coors_range]):
        return _live_range(voxel_size, coors_range)
    try:
        sizes, bounds = ([float(number) for number in each] for each in (voxel_size, coors_range))
        axes = zip(bounds[:3], bounds[3:], sizes, strict=True)
        return bounds[:3] + [_high_end(*axis) for axis in axes]
    except (TypeError, ValueError, ArithmeticError):
        return coors_range  # The operator says what is wrong with the grid.
