import itertools

import torch


def _pair(value):
    return (value, value) if isinstance(value, int) else value


def _bilinear(image, y, x):
    """image [N,G,C,H,W] at y and x [N,G,S], with zeros outside."""
    height, width = image.shape[-2:]
    # Everything outside reads one more pixel, which is 0.
    pixels, total = torch.nn.functional.pad(image.flatten(-2), (0, 1)), 0
    for down, right in itertools.product((0, 1), repeat=2):
        row, column = y.floor() + down, x.floor() + right
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        index = (row * width + column).where(inside, height * width).long()
        weight = (y % 1 if down else 1 - y % 1) * (x % 1 if right else 1 - x % 1)
        read = pixels.gather(-1, index[:, :, None].expand(*pixels.shape[:3], -1))
        total = total + read * weight[:, :, None]
    return total


def deform_conv2d(image, offset, weight, bias=None, stride=1, padding=0, dilation=1, mask=None):
    (batch, channels), size, kernel = image.shape[:2], offset.shape[2:], weight.shape[2:]
    groups, moved_groups = channels // weight.shape[1], offset.shape[1] // (2 * kernel.numel())
    y, x = (
        torch.arange(taps)[:, None] * gap + torch.arange(outputs) * step - margin
        for taps, outputs, step, margin, gap in zip(
            kernel, size, _pair(stride), _pair(padding), _pair(dilation), strict=True
        )
    )
    dy, dx = offset.unflatten(1, (moved_groups, *kernel, 2)).unbind(4)
    columns = _bilinear(
        image.unflatten(1, (moved_groups, channels // moved_groups)),
        (y[:, None, :, None] + dy).flatten(2),
        (x[None, :, None, :] + dx).flatten(2),
    )
    if mask is not None:
        columns = columns * mask.reshape(batch, moved_groups, 1, columns.shape[-1])
    columns = columns.reshape(batch, groups, weight.shape[1:].numel(), size.numel())
    output = (weight.flatten(1).unflatten(0, (groups, -1)) @ columns).flatten(1, 2)
    output = output.unflatten(2, size)
    return output if bias is None else output + bias[:, None, None]
