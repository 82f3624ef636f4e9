"""The operators that reduce groups of rows."""

from math import prod
from typing import Literal

from bevops.onnx.portable.graph import Size, Value, concat
from bevops.onnx.portable.rows import counts, folded, offsets_passed, rows_or_zeros, sums
from bevops.onnx.portable.taps import nan_where


def bev_pool(
    features: Value,
    ranks_feat: Value,
    ranks_bev: Value,
    depth: Value | None,
    ranks_depth: Value | None,
    grid_z: Size,
    grid_y: Size,
    grid_x: Size,
    sorted: bool,
) -> Value:
    *pixels, channels = features.shape
    rows = features.reshape(prod(pixels), channels).take(ranks_feat)
    if depth is not None and ranks_depth is not None:
        rows = rows * depth.reshape(prod(depth.shape), 1).take(ranks_depth)
    batch, cells = pixels[0], grid_z * grid_y * grid_x
    planes = sums(rows, ranks_bev, batch * cells, channels).transpose(1, 0)
    planes = planes.reshape(channels, batch, cells).transpose(1, 0, 2)
    return planes.reshape(batch, channels, grid_z, grid_y, grid_x)


def scatter(
    values: Value, index: Value, reduce: str, size: "Size | None", return_indices: bool
) -> tuple[Value, ...]:
    groups = _Groups(values, index, size)
    return groups.results(reduce, return_indices, 0, groups.count)


def segment(values: Value, ptr: Value, reduce: str, return_indices: bool) -> tuple[Value, ...]:
    # The rows before the first offset, and those after the last, are groups that are left out.
    offsets = ptr.shape[0]
    groups = _Groups(values, offsets_passed(ptr, values.shape[0]), offsets + 1)
    return groups.results(reduce, return_indices, 1, offsets)


def scatter_softmax(values: Value, index: Value, size: "Size | None") -> Value:
    groups = _Groups(values, index, size)
    shifted = groups.rows - groups.extremes("max").take(index)
    # A NaN reaches its whole group through the sum. OpenVINO's Exp would make a number of it.
    powers = shifted.apply("Exp") + nan_where(shifted.is_nan(), shifted.dtype)
    return (powers / groups.sums(powers).take(index)).reshape(*values.shape)


class _Groups:
    """The rows of `values [N,...]` as `[N,C]`, grouped by `index [N]`. Reductions are `[G,C]`."""

    def __init__(self, values: Value, index: Value, count: "Size | None") -> None:
        self.graph, self.index = values.graph, index
        self.length, *self.row_shape = values.shape
        self.channels = prod(self.row_shape)
        self.rows = values.reshape(self.length, self.channels)
        if count is None:
            count = concat([index, self.graph.sizes(-1)], 0).max(0, keep=True) + 1
        self.count = count

    def results(
        self, reduce: str, return_indices: bool, begin: Size, end: Size
    ) -> tuple[Value, ...]:
        """An operator's outputs, for a range of the groups."""

        def shaped(reduced: Value) -> Value:
            return reduced.slice(begin, end).reshape(end - begin, *self.row_shape)

        no_indices = self.index.slice(0, 0)  # OpenVINO reads an empty constant as a scalar.
        if reduce in ("sum", "mean"):
            return shaped(self.sums(self.rows) if reduce == "sum" else self.means()), no_indices
        extremes = self.extremes("max" if reduce == "max" else "min")
        holds_extreme = self.rows.equals(extremes.take(self.index))
        if "float" in self.rows.dtype:
            # Runtimes differ on the extremes of NaN, but not on its sums.
            is_nan = self.rows.is_nan()
            extremes = extremes + self.sums(self.rows.where(is_nan, 0))
            holds_extreme = self.rows.equals(extremes.take(self.index)) | is_nan
        if not return_indices:
            return shaped(extremes), no_indices
        numbers = self.graph.range(self.length).unsqueeze(1).where(holds_extreme, self.length)
        return shaped(extremes), shaped(self._lowest(numbers, self.channels))

    def sums(self, rows: Value) -> Value:
        return sums(rows, self.index, self.count, self.channels)

    def means(self) -> Value:
        totals = self.sums(self.rows)
        members = counts(self.index, self.count).at_least(1).unsqueeze(1)
        return (
            totals / members if "float" in totals.dtype else (totals - totals % members) // members
        )

    def extremes(self, which: Literal["min", "max"]) -> Value:
        # A group starts from its own first row, or from zeros, so no type needs a lowest number.
        first = self._lowest(self.graph.range(self.length).unsqueeze(1), 1).reshape(self.count)
        return folded(rows_or_zeros(self.rows, first), self.index, self.rows, which)

    def _lowest(self, numbers: Value, channels: Size) -> Value:
        """Of each group's row numbers, where N stands for none; or else -1."""
        start = self.graph.full((self.count, channels), self.length, "int64")
        lowest = folded(start, self.index, numbers, "min")
        return lowest.where(lowest < self.length, -1)
