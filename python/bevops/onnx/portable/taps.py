"""Sampling as weighted sums of gathered pixels."""

from collections.abc import Sequence
from itertools import product
from math import nan
from typing import NamedTuple

from bevops.onnx.portable.graph import Size, Value, concat
from bevops.onnx.portable.rows import rows_or_zeros

_FAR = 2.0**24  # outside any image, and still an integer of every runtime


class Tap(NamedTuple):
    """A pixel along one axis."""

    pixel: Value  # a whole number, of a floating type
    weight: Value
    inside: Value


def made_finite(coordinate: Value) -> Value:
    """NaN becomes 0, since runtimes differ on what clamps and casts make of it."""
    return coordinate.unless(coordinate.is_nan(), 0).apply("Clip", -_FAR, _FAR)


def nan_where(condition: Value, dtype: str) -> Value:
    """NaN where the condition holds, and 0 elsewhere."""
    return condition.graph.value(nan, dtype).where(condition, 0)


def tap_at(pixel: Value, weight: Value, size: Size) -> Tap:
    return Tap(pixel, weight, (pixel >= 0) & (pixel < size))


def linear_taps(position: Value, size: Size) -> list[Tap]:
    low = position.floor()
    fraction = position - low
    return [tap_at(low, 1 - fraction, size), tap_at(low + 1, fraction, size)]


def sum_of_taps(
    table: Value, first_row: Value, axes: Sequence[tuple[Sequence[Tap], Size]], factor: Value
) -> Value:
    """Samples images whose pixels are rows of `table [R,C]`, and sums them along the last axis.

    Args:
        table: The images, one after another.
        first_row: Of each sample's image.
        axes: For each axis of the images, a sample's taps and the rows from one pixel to the next.
        factor: Each sample's. A sample with no tap inside its image adds 0, whatever this is.

    Returns:
        `[...,1,C]`, for samples `[...,P]`.
    """
    rows, weights = [], []
    for corner in product(*(taps for taps, _ in axes)):
        row, weight, inside = first_row, factor, corner[0].inside
        for axis, (tap, (_, step)) in enumerate(zip(corner, axes, strict=True)):
            row = row + tap.pixel.to("int64") * step
            weight = weight * tap.weight
            inside = inside & tap.inside if axis else inside
        rows.append(row.where(inside, -1))
        weights.append(weight.where(inside, 0))
    return concat(weights, -1).unsqueeze(-2) @ rows_or_zeros(table, concat(rows, -1))
