"""`deform_conv2d`, as a product with the matrix of all its samples."""

from collections.abc import Sequence

from bevops.onnx.portable.graph import Size, Value
from bevops.onnx.portable.grid_sample import bilinear_samples


def deform_conv2d(
    input: Value,
    offset: Value,
    weight: Value,
    bias: Value | None,
    mask: Value | None,
    stride: Sequence[Size],
    padding: Sequence[Size],
    dilation: Sequence[Size],
) -> Value:
    graph = input.graph
    batch, channels, *sizes = input.shape
    filters, group_channels, *kernel = weight.shape
    _, moves, *outputs = offset.shape
    taps, pixels = kernel[0] * kernel[1], outputs[0] * outputs[1]
    groups, moved_groups = channels // group_channels, moves // (2 * taps)
    images = batch * moved_groups

    def positions(axis: int) -> Value:
        origins = graph.range(outputs[axis]) * stride[axis] - padding[axis]
        unmoved = (graph.range(kernel[axis]) * dilation[axis]).unsqueeze(1) + origins
        spread = unmoved.unsqueeze(1 - axis, 3 - axis).expand(*kernel, *outputs)
        return offset.reshape(images, taps, 2, pixels).take(axis, 2) + spread.reshape(taps, pixels)

    shape = images, channels // moved_groups, *sizes
    factor = graph.value(1, input.dtype) if mask is None else mask.reshape(images, taps, pixels)
    columns = bilinear_samples(
        input.reshape(*shape), shape, positions(1), positions(0), (taps, pixels), factor
    )
    depth = group_channels * taps
    output = weight.reshape(groups, filters // groups, depth) @ columns.reshape(
        batch, groups, depth, pixels
    )
    output = output.reshape(batch, filters, *outputs)
    return output if bias is None else output + bias.unsqueeze(1, 2)
