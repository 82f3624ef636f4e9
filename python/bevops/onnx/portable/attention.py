"""The operators that sum weighted samples of a feature pyramid."""

from collections.abc import Sequence

from bevops.onnx.portable.graph import Size, Value
from bevops.onnx.portable.grid_sample import bilinear_samples
from bevops.onnx.portable.taps import Tap, linear_taps, made_finite, nan_where, sum_of_taps, tap_at


def ms_deform_attn(
    value: Value,
    spatial_shapes: Value,
    level_start_index: Value,
    sampling_locations: Value,
    attention_weights: Value,
) -> Value:
    levels = _known(spatial_shapes.shape[0], level_start_index.shape[0], attention_weights.shape[3])
    pyramid = _Pyramid(value, value.shape, spatial_shapes, level_start_index, levels)
    _, queries, _, _, points = attention_weights.shape
    x, y = (sampling_locations.take(axis, 5) for axis in (0, 1))
    return pyramid.interpolated(x, y, attention_weights, queries, points)


def deformable_aggregation(
    features: Value,
    spatial_shapes: Value,
    level_start_index: Value,
    sampling_locations: Value,
    weights: Value,
) -> Value:
    """Deformable attention, whose heads are the groups and whose levels are all the cameras'."""
    batch, keys, channels = features.shape
    _, anchors, points, cameras, levels, groups = weights.shape
    cameras = _known(cameras, spatial_shapes.shape[0], level_start_index.shape[0])
    levels = _known(levels, spatial_shapes.shape[1], level_start_index.shape[1])
    shape = batch, keys, groups, channels // groups
    pyramid = _Pyramid(
        features.reshape(*shape),
        shape,
        spatial_shapes.reshape(cameras * levels, 2),
        level_start_index.reshape(cameras * levels),
        cameras * levels,
    )
    x, y = (sampling_locations.take(axis, 4).transpose(0, 1, 3, 2) for axis in (0, 1))
    kept = ((x > 0) & (x < 1) & (y > 0) & (y < 1)) | x.is_nan() | y.is_nan()
    samples = batch, anchors, groups, cameras * levels, points
    x, y = (
        at.where(kept, -2)
        .unsqueeze(2, 4)
        .expand(batch, anchors, groups, cameras, levels, points)
        .reshape(*samples)
        for at in (x, y)
    )
    weights = weights.transpose(0, 1, 5, 3, 4, 2).reshape(*samples)
    return pyramid.interpolated(x, y, weights, anchors, points)


def geometric_kernel_attention(
    value: Value,
    spatial_shapes: Value,
    level_start_index: Value,
    sampling_locations: Value,
    attention_weights: Value,
) -> Value:
    _, queries, _, levels, points = attention_weights.shape
    pyramid = _Pyramid(value, value.shape, spatial_shapes, level_start_index, levels)
    x, y = (sampling_locations.to(value.dtype).take(axis, 5) for axis in (0, 1))

    def nearest(at: Value, size: Value) -> list[Tap]:
        pixel = made_finite(at).at_least(0).at_most(size - 1).floor()
        return [tap_at(pixel, value.graph.value(1, value.dtype), size)]

    columns, lines = nearest(x, pyramid.widths), nearest(y, pyramid.heights)
    return pyramid.gathered(
        columns, lines, x.is_nan() | y.is_nan(), attention_weights, queries, points
    )


def _known(*equal_sizes: Size) -> Size:
    return next((size for size in equal_sizes if isinstance(size, int)), equal_sizes[0])


class _Pyramid:
    """Levels in `value [B,K,H,D]`. Samples are `[B,Q,H,L,P]`, and their sums `[B,Q,H*D]`."""

    def __init__(
        self, value: Value, shape: Sequence[Size], sizes: Value, starts: Value, levels: Size
    ) -> None:
        self.value, self.shape, self.levels = value, shape, levels
        self.starts, self.heights, self.widths = (
            each.unsqueeze(1) for each in (starts, sizes.take(0, 1), sizes.take(1, 1))
        )

    def interpolated(
        self, x: Value, y: Value, weights: Value, queries: Size, points: Size
    ) -> Value:
        """At locations from 0 to 1."""
        x, y = x * self.widths - 0.5, y * self.heights - 0.5
        if isinstance(self.levels, Value) or not self.levels:
            columns = linear_taps(made_finite(x), self.widths)
            lines = linear_taps(made_finite(y), self.heights)
            return self.gathered(columns, lines, x.is_nan() | y.is_nan(), weights, queries, points)

        # A GridSample for each level holds one level's samples at a time, and not all their taps.
        batch, _, heads, channels = self.shape
        images = batch * heads
        planar = self.value.transpose(0, 2, 3, 1)
        by_head = [each.transpose(3, 0, 2, 4, 1) for each in (x, y, weights)]
        totals = []
        for level in range(self.levels):
            start, height, width = (
                each.take(level) for each in (self.starts, self.heights, self.widths)
            )
            shape = images, channels, height, width
            image = planar.slice(start, start + height * width, 3).reshape(*shape)
            x, y, weights = (each.take(level).reshape(images, points, queries) for each in by_head)
            totals.append(bilinear_samples(image, shape, x, y, (points, queries), weights).sum(2))
        total = sum(totals[1:], totals[0])
        return total.reshape(batch, heads * channels, queries).transpose(0, 2, 1)

    def gathered(
        self,
        columns: Sequence[Tap],
        lines: Sequence[Tap],
        lost: Value,
        weights: Value,
        queries: Size,
        points: Size,
    ) -> Value:
        """At taps. A sample that is `lost` makes its sum NaN."""
        graph = self.value.graph
        batch, keys, heads, channels = self.shape
        samples = batch, queries, heads, self.levels * points

        def flat(each: Value) -> Value:
            return each.expand(batch, queries, heads, self.levels, points).reshape(*samples)

        first_keys = (graph.range(batch) * keys).unsqueeze(1, 2, 3, 4) + self.starts
        total = sum_of_taps(
            self.value.reshape(batch * keys * heads, channels),
            flat(first_keys * heads + graph.range(heads).unsqueeze(1, 2)),
            [
                ([Tap(*map(flat, tap)) for tap in lines], flat(self.widths * heads)),
                ([Tap(*map(flat, tap)) for tap in columns], heads),
            ],
            flat(weights),
        )
        total = total + flat(nan_where(lost, total.dtype)).sum(3).unsqueeze(3, 4)
        return total.reshape(batch, queries, heads * channels)
