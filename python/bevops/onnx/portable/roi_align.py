"""`roi_align` and `roi_align_rotated`. Pairs are (y, x)."""

from collections.abc import Sequence
from functools import reduce
from math import inf
from operator import and_

from bevops.onnx.portable.graph import Operand, Size, Value, stack
from bevops.onnx.portable.rows import offsets_passed, sums
from bevops.onnx.portable.taps import Tap, nan_where, sum_of_taps


def roi_align(
    input: Value,
    boxes: Value,
    output_size: Sequence[Size],
    spatial_scale: Operand,
    sampling_ratio: Size,
    aligned: bool,
) -> Value:
    scaled = [boxes.take(column, 1) * spatial_scale for column in range(1, 5)]
    x1, y1, x2, y2 = (each - 0.5 * aligned for each in scaled)
    regions = _Regions(boxes, [y1, x1], [y2 - y1, x2 - x1], [], sampling_ratio, aligned)
    if any(isinstance(option, Value) for option in (*output_size, sampling_ratio)):
        return regions.gathered(input, output_size, regions.plain([y1, x1]))
    assert isinstance(sampling_ratio, int)
    bins = input.apply(
        "RoiAlign",
        stack(regions.plain(scaled[:2]) + regions.plain(scaled[2:], 1), 1),
        regions.images,
        coordinate_transformation_mode="half_pixel" if aligned else "output_half_pixel",
        output_height=output_size[0],
        output_width=output_size[1],
        sampling_ratio=max(sampling_ratio, 0),
    )
    return regions.mended(bins)


def roi_align_rotated(
    input: Value,
    boxes: Value,
    output_size: Sequence[Size],
    spatial_scale: Operand,
    sampling_ratio: Size,
    aligned: bool,
    clockwise: bool,
) -> Value:
    x, y, width, height = (boxes.take(column, 1) * spatial_scale for column in range(1, 5))
    centre = [y - 0.5 * aligned, x - 0.5 * aligned]
    angle = boxes.take(5, 1) if clockwise else -boxes.take(5, 1)
    regions = _Regions(boxes, centre, [height, width], [angle], sampling_ratio, aligned)
    starts = [-extent / 2 for extent in regions.extents]
    return regions.gathered(input, output_size, starts, regions.plain([*centre, angle]))


class _Regions:
    """Boxes in pixels. One that is not finite, or has no samples, is sampled as a small square."""

    def __init__(
        self,
        boxes: Value,
        corner: Sequence[Value],
        extents: Sequence[Value],
        angle: Sequence[Value],
        ratio: Size,
        aligned: bool,
    ) -> None:
        self.count, self.ratio = boxes.shape[0], ratio
        self.images = boxes.take(0, 1).to("int64")
        numbers = *corner, *extents, *angle
        self.finite = reduce(and_, (each.apply("Abs") < inf for each in numbers))
        if not aligned:
            extents = [each.at_least(1) for each in extents]
        self.fixed = boxes.graph.sizes(ratio) > 0
        self.sampled = self.finite & (self.fixed | ((extents[0] > 0) & (extents[1] > 0)))
        self.extents = self.plain(extents, 1)

    def plain(self, numbers: Sequence[Value], otherwise: float = 0) -> list[Value]:
        return [each.where(self.sampled, otherwise) for each in numbers]

    def mended(self, bins: Value) -> Value:
        fill = nan_where(self.finite.apply("Not"), bins.dtype)
        return bins.where(self.sampled.unsqueeze(1, 2, 3), fill.unsqueeze(1, 2, 3))

    def gathered(
        self,
        image: Value,
        bins: Sequence[Size],
        starts: Sequence[Value],
        turn: Sequence[Value] = (),
    ) -> Value:
        """The boxes' bins. `turn` is the origin of `starts`, as y and x, and their angle."""
        graph, real = image.graph, image.dtype
        batch, channels, height, width = image.shape
        steps = [extent / count for extent, count in zip(self.extents, bins, strict=True)]
        samples = [step.apply("Ceil").at_least(1).unless(self.fixed, self.ratio) for step in steps]
        across, in_bin = samples[1].to("int64"), (samples[0] * samples[1]).to("int64")

        # Samples are [T,bins[0],bins[1],R]. Each box is one T, or else as many as it has samples.
        even = isinstance(self.ratio, int) and self.ratio > 0
        if even:
            passes, box = self.count, graph.range(self.count)
            number = graph.range(self.ratio * self.ratio)
        else:
            passes = in_bin.sum(0).reshape(1)
            firsts = in_bin.apply("CumSum", 0, exclusive=1)
            box = offsets_passed(firsts, passes) - 1
            number = (graph.range(passes) - firsts.take(box)).unsqueeze(1, 2, 3)

        def of_box(numbers: Value) -> Value:
            return numbers.take(box).unsqueeze(1, 2, 3)

        y, x = (
            of_box(starts[axis])
            + graph.range(bins[axis], real).unsqueeze(*((1, 2), (1,))[axis]) * of_box(steps[axis])
            + (place.to(real) + 0.5) * of_box(steps[axis]) / of_box(samples[axis])
            for axis, place in enumerate([number // of_box(across), number % of_box(across)])
        )
        if turn:
            cos, sin = of_box(turn[2].apply("Cos")), of_box(turn[2].apply("Sin"))
            y, x = y * cos + x * sin + of_box(turn[0]), x * cos - y * sin + of_box(turn[1])
        means = sum_of_taps(
            image.transpose(0, 2, 3, 1).reshape(batch * height * width, channels),
            of_box(self.images * height * width),
            [(_edge_taps(y, height), width), (_edge_taps(x, width), 1)],
            graph.value(1, real) / of_box(in_bin),
        )
        if not even:
            row = bins[0] * bins[1] * channels
            means = sums(means.reshape(passes, row), box, self.count, row)
        return self.mended(means.reshape(self.count, *bins, channels).transpose(0, 3, 1, 2))


def _edge_taps(position: Value, size: Size) -> list[Tap]:
    """A position up to a pixel outside moves to the edge."""
    inside = (position >= -1) & (position <= size)
    clamped = position.where(inside, 0).at_least(0).at_most(size - 1)
    low = clamped.floor()
    fraction = clamped - low
    return [Tap(low, 1 - fraction, inside), Tap((low + 1).at_most(size - 1), fraction, inside)]
