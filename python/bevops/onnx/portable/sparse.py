"""The sparse layers, given their table of neighbours."""

from math import prod

from bevops.onnx.portable.graph import Size, Value
from bevops.onnx.portable.rows import rows_or_zeros, sums


def sparse_conv(
    features: Value, weight: Value, neighbors: Value, bias: Value | None, inverse: bool, rows: Size
) -> Value:
    filters, *kernel, channels = weight.shape
    sites, columns = neighbors.shape
    taps = prod(kernel)
    if inverse:
        by_tap = weight.reshape(filters, taps, channels).transpose(2, 1, 0)
        products = features @ by_tap.reshape(channels, taps * filters)
        # Most entries of a strided layer's table are -1, and scattering a row is dear.
        entries = neighbors.reshape(sites * columns)
        real = (entries >= 0).apply("NonZero", dtype="int64").take(0)
        product = real // columns * taps + real % taps
        moved = products.reshape(sites * taps, filters).take(product)
        output = sums(moved, entries.take(real), rows, filters)
    else:
        read = rows_or_zeros(features, neighbors)
        repeats = columns // taps
        if isinstance(repeats, Value) or repeats != 1:
            read = read.reshape(sites, repeats, taps * channels).sum(1)
        matrix = weight.reshape(filters, taps * channels).transpose(1, 0)
        output = read.reshape(sites, taps * channels) @ matrix
    return output if bias is None else output + bias


def sparse_pool(features: Value, neighbors: Value, reduce: str) -> Value:
    real = neighbors >= 0
    if reduce == "max":
        # A missing neighbour repeats a real one, so only a site with none reads zeros.
        filled = neighbors.where(real, neighbors.max(1, keep=True))
        # Runtimes differ on the maximum of NaN, but not on its sum.
        lost = rows_or_zeros(features.where(features.is_nan(), 0), neighbors).sum(1)
        return rows_or_zeros(features, filled).max(1) + lost
    total = rows_or_zeros(features, neighbors).sum(1)
    return (
        total if reduce == "sum" else total / real.to(total.dtype).sum(1).at_least(1).unsqueeze(1)
    )
