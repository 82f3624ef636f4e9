"""`.bin` files: float32 values, with nothing to say how many make a point."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bevops.sweeps.errors import SweepError

FEWEST_COLUMNS, MOST_COLUMNS = 3, 16
LAYOUT_ADVICE = (
    "A .bin file must hold little-endian float32 values with x, y and z first; "
    "give their number for each point with --columns, and the forward axis with --forward"
)
_BANDS = 16
_FEWEST_TO_JUDGE, _MOST_TO_JUDGE = 200, 400_000
# A multiple of the true count tells values apart as well, or a little better where high and low
# lasers alternate. So a count must gain this much information for each doubling.
_NATS_FOR_A_DOUBLING = 0.17
# Columns that differ by less hold the same quantity.
_NATS_BETWEEN_LIKE_COLUMNS = 0.03


def _information(columns: NDArray[np.intp]) -> float:
    """What a value's column tells of its band, less what chance would."""
    joint = np.stack([np.bincount(column, minlength=_BANDS) for column in columns.T]) / columns.size
    apart, seen = np.outer(joint.sum(1), joint.sum(0)), joint > 0
    by_chance = (_BANDS - 1) * (len(joint) - 1) / (2 * columns.size)
    return float(joint[seen] @ np.log(joint[seen] / apart[seen])) - by_chance


def _guess_columns(numbers: NDArray[np.float32]) -> int:
    """x, z, intensity and ring each have their own spread of values. The right count shows it."""
    edges = np.sort(numbers)[len(numbers) * np.arange(1, _BANDS) // _BANDS]
    bands = np.searchsorted(edges, numbers)

    def rows(count: int) -> NDArray[np.intp]:
        return bands[: len(bands) - len(bands) % count].reshape(-1, count)

    def repeats_x_and_y(period: int, count: int) -> bool:
        differences = [_information(rows(period)[:, axis::count]) for axis in (0, 1)]
        return max(differences) < _NATS_BETWEEN_LIKE_COLUMNS

    counts = range(FEWEST_COLUMNS, MOST_COLUMNS + 1)
    period = max(counts, key=lambda n: _information(rows(n)) - _NATS_FOR_A_DOUBLING * np.log2(n))
    # A ring or a time that cycles can make the period several points long.
    return next(count for count in counts if period % count == 0 and repeats_x_and_y(period, count))


def read_headerless(
    path: Path, columns: int | None, report: Callable[[str], None]
) -> NDArray[np.float32]:
    content = path.read_bytes()
    numbers = np.frombuffer(content, "<f4", len(content) // 4)
    if columns is None:
        if len(numbers) >= _FEWEST_TO_JUDGE:
            columns = _guess_columns(numbers[:_MOST_TO_JUDGE])
        else:  # as in nuScenes, or KITTI
            columns = 5 if path.name.lower().endswith(".pcd.bin") else 4
        report(f"Assumed {columns} float32 values a point; if not, give --columns.")
    elif columns < FEWEST_COLUMNS:
        raise SweepError(f"--columns must be at least {FEWEST_COLUMNS}, got {columns}")
    if len(content) % (4 * columns):
        raise SweepError(
            f"{len(content)} bytes is not a whole number of points of {columns} float32 values, "
            f"so the file is truncated or has another layout. {LAYOUT_ADVICE}"
        )
    return numbers.reshape(-1, columns)
