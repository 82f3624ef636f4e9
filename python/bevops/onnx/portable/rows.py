"""Reading and combining the rows of a table `[R,C]`."""

from typing import Literal

from bevops.onnx.portable.graph import Size, Value


def rows_or_zeros(table: Value, rows: Value) -> Value:
    """The table's rows at any shape of indices, where -1 reads zeros."""
    return table.apply("Pad", table.graph.sizes(1, 0, 0, 0)).take(rows + 1)


def folded(
    start: Value, index: Value, rows: Value, reduction: Literal["add", "min", "max"] = "add"
) -> Value:
    """`start [G,C]`, with each of `rows [N,C]` folded into the row that `index [N]` names."""
    # ScatterND would be faster, but ONNX Runtime's threads race on its repeated indices. Both that
    # and OpenVINO run ScatterElements twice as fast along the last axis as along the first.
    columns = rows.transpose(1, 0)
    places = index.unsqueeze(0).apply("Expand", columns.apply("Shape", dtype="int64"))
    return (
        start.transpose(1, 0)
        .apply("ScatterElements", places, columns, axis=1, reduction=reduction)
        .transpose(1, 0)
    )


def sums(rows: Value, index: Value, groups: Size, channels: Size) -> Value:
    return folded(rows.graph.full((groups, channels), 0, rows.dtype), index, rows)


def counts(index: Value, groups: Size) -> Value:
    """How often `index` names each group, as `[groups]`."""
    graph = index.graph
    ones = graph.value(1, "int64").apply("Expand", index.apply("Shape"))
    return graph.full((groups,), 0, "int64").apply("ScatterElements", index, ones, reduction="add")


def offsets_passed(offsets: Value, rows: Size) -> Value:
    """For each row, how many of the offsets are at or before it."""
    return counts(offsets, rows + 1).apply("CumSum", 0).slice(0, rows)
