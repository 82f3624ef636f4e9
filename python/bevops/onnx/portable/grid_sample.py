"""`grid_sample`, and the bilinear sampling of planar images that other forms build on."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from operator import or_

from bevops.onnx.portable.graph import Size, Value, stack
from bevops.onnx.portable.taps import (
    Tap,
    linear_taps,
    made_finite,
    nan_where,
    sum_of_taps,
    tap_at,
)

_OUTSIDE = -3  # a coordinate with no tap in the image, even if that has one pixel


def grid_sample(
    input: Value,
    grid: Value,
    mode: str,
    padding_mode: str,
    align_corners: bool,
    **derivatives: Size,
) -> Value:
    if any(isinstance(order, Value) or order for order in derivatives.values()):
        raise NotImplementedError(
            "grid_sample: its derivatives have no form in standard ONNX operators"
        )
    batch, channels, *_ = input.shape
    _, *points, axes = grid.shape
    lost = reduce(or_, (grid.take(axis, -1).is_nan() for axis in range(len(points))))
    flat = made_finite(grid).reshape(batch, prod(points), 1, axes)
    samples = _sampled(
        input, input.shape, flat, (prod(points), 1), mode, padding_mode, align_corners
    )
    return samples.reshape(batch, channels, *points) + nan_where(lost, input.dtype).unsqueeze(1)


def bilinear_samples(
    image: Value, shape: Sequence[Size], x: Value, y: Value, points: Sequence[Size], factor: Value
) -> Value:
    """`image [N,C,H,W]` at `x` and `y [N,A,B]` in pixels, times `factor`, as `[N,C,A,B]`.

    A sample outside the image is 0 whatever its factor is, and one at NaN is NaN.
    """
    height, width = (image.graph.value(size, x.dtype) for size in shape[2:])
    near = (x > -1) & (x < width) & (y > -1) & (y < height)
    grid = stack(
        [((at * 2 + 1) / size - 1).where(near, _OUTSIDE) for at, size in ((x, width), (y, height))],
        3,
    )
    factor = factor.where(near, nan_where(x.is_nan() | y.is_nan(), x.dtype))
    return _sampled(image, shape, grid, points, "bilinear", "zeros", False) * factor.unsqueeze(1)


def _sampled(
    image: Value,
    shape: Sequence[Size],
    grid: Value,
    points: Sequence[Size],
    mode: str,
    padding: str,
    align_corners: bool,
) -> Value:
    """An image or a volume at a finite `grid [N,A,B,axes]`, as `[N,C,A,B]`."""
    graph = image.graph
    batch, channels, *sizes = shape
    # Runtimes lack GridSample for volumes and for float64. They differ on whether padding moves a
    # position or its taps, which shows in bicubic borders, in reflected ties and far outside.
    is_plain = mode != "bicubic" and padding != "reflection"
    if is_plain and len(sizes) == 2 and image.dtype == "float32":
        return image.apply(
            "GridSample",
            grid.apply("Clip", -1, 1) if padding == "border" else grid,
            mode="linear" if mode == "bilinear" and graph.opset >= 20 else mode,
            padding_mode=padding,
            align_corners=int(align_corners),
        )
    pixels = prod(sizes)
    table = image.reshape(batch, channels, pixels).transpose(0, 2, 1)
    axes = [
        (
            _axis_taps(grid.take([len(sizes) - 1 - axis], 3), size, mode, padding, align_corners),
            prod(sizes[axis + 1 :]),
        )
        for axis, size in enumerate(sizes)
    ]
    samples = sum_of_taps(
        table.reshape(batch * pixels, channels),
        (graph.range(batch) * pixels).unsqueeze(1, 2, 3),
        axes,
        graph.value(1, image.dtype),
    )
    return samples.reshape(batch, *points, channels).transpose(0, 3, 1, 2)


def _axis_taps(
    coordinate: Value, size: Size, mode: str, padding: str, align_corners: bool
) -> list[Tap]:
    graph = coordinate.graph
    last = graph.value(size - 1, coordinate.dtype)
    span, edge = (last, 0) if align_corners else (last + 1, -0.5)

    def padded(position: Value) -> Value:
        if padding == "reflection":
            period, distance = (span * 2).at_least(1), (position - edge).apply("Abs")
            forwards = distance - (distance / period).floor() * period
            position = forwards.at_most(period - forwards) + edge
        return position if padding == "zeros" else position.at_least(0).at_most(last)

    position = (coordinate + 1) * (span / 2) + edge
    if mode == "nearest":
        return [tap_at(padded(position).apply("Round"), graph.value(1, position.dtype), size)]
    if mode == "bilinear":
        return linear_taps(padded(position), size)
    low = position.floor()
    t = position - low
    weights = _far_cubic(t + 1), _near_cubic(t), _near_cubic(1 - t), _far_cubic(2 - t)
    return [tap_at(padded(low + i), weight, size) for i, weight in enumerate(weights, -1)]


# Keys's cubic kernel with a = -3/4, at a distance up to 1 and from 1 to 2.


def _near_cubic(distance: Value) -> Value:
    return (distance * 1.25 - 2.25) * distance * distance + 1


def _far_cubic(distance: Value) -> Value:
    return ((distance * -0.75 + 3.75) * distance - 6) * distance + 3
