"""mmcv's count of cells in a grid of voxels."""

import math
from typing import Any

# Nearer than this to a whole number, a quotient gives the same count however it is rounded.
_CLEARLY_WHOLE = 0.25


def _float32(number: float) -> float:
    """In plain arithmetic, which torch.compile folds."""
    fraction, exponent = math.frexp(number)
    return math.ldexp(round(fraction * 2**24), exponent - 24)


def _high_end(low: float, high: float, size: float) -> float:
    quotient = _float32(_float32(_float32(high) - _float32(low)) / _float32(size))
    cells = math.floor(quotient + 0.5)
    is_clear = cells < 1 or abs((high - low) / size - cells) < _CLEARLY_WHOLE
    return high if is_clear else low + cells * size


def range_with_mmcv_cells(voxel_size: Any, coors_range: Any) -> Any:
    """A range in which bevops counts the cells that mmcv does in `coors_range`.

    mmcv rounds a float32 quotient: -2 to 6.2 by 0.4 has 21 cells, and -3 to 5.4 by 0.8 has 10.
    """
    try:
        sizes, bounds = ([float(number) for number in each] for each in (voxel_size, coors_range))
        axes = zip(bounds[:3], bounds[3:], sizes, strict=True)
        return bounds[:3] + [_high_end(*axis) for axis in axes]
    except (TypeError, ValueError, ArithmeticError):
        return coors_range  # The operator says what is wrong with the grid.
