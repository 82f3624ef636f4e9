"""Seeded random arguments, and a comparison of results with their gradients."""

import random

import torch
from torch.testing import assert_close


def seeded(seed):
    torch.manual_seed(seed)
    return random.Random(seed)


def leaf(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def assert_same_with_gradients(actual, expected, inputs, **tolerances):
    assert_close(
        actual, expected, check_stride=actual.numel() > 0 and 1 not in actual.shape, **tolerances
    )
    grad = torch.randn_like(expected)
    found, wanted = (torch.autograd.grad(each, inputs, grad) for each in (actual, expected))
    assert_close(found, wanted, **tolerances)


def deformable_call(draw, *, at_minus_one):
    """(input, offset, mask, weight, bias), (stride, padding, dilation) and both group counts.

    Half of the offsets are whole or half pixels, so taps lie on, at and beyond the border.
    """
    groups, deform_groups, batch = draw.randint(1, 3), draw.randint(1, 3), draw.randint(1, 3)
    kernel, stride, padding, dilation = (
        torch.tensor([draw.randint(least, 3), draw.randint(least, 3)]) for least in (1, 1, 0, 1)
    )
    size = dilation * (kernel - 1) + torch.randint(1, 7, (2,))
    out = ((size + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1).tolist()
    channels, taps = groups * deform_groups * draw.randint(1, 3), int(kernel.prod())
    offset = 2 * torch.randn(batch, deform_groups, *kernel, 2, *out, dtype=torch.float64)
    offset = offset.where(torch.rand_like(offset) < 0.5, (2 * offset).round() / 2)
    if not at_minus_one:
        y, x = (
            torch.arange(kernel[i])[:, None] * dilation[i]
            + torch.arange(out[i]) * stride[i]
            - padding[i]
            for i in (0, 1)
        )
        starts = torch.stack(torch.broadcast_tensors(y[:, None, :, None], x[None, :, None]), 2)
        offset = offset + 0.25 * (offset + starts == -1)
    outputs = groups * draw.randint(1, 4)
    tensors = (
        leaf(batch, channels, *size),
        offset.flatten(1, 4).requires_grad_(),
        leaf(batch, deform_groups * taps, *out),
        leaf(outputs, channels // groups, *kernel),
        leaf(outputs),
    )
    return (
        tensors,
        [tuple(each.tolist()) for each in (stride, padding, dilation)],
        (groups, deform_groups),
    )


def roi_call(draw):
    """The input, `[K,5]` boxes, and (output size, scale, sampling ratio).

    Half of the corners are whole pixels, and many lie beyond the image.
    """
    input = leaf(draw.randint(1, 3), draw.randint(1, 20), draw.randint(1, 12), draw.randint(1, 12))
    count, scale = draw.randint(1, 12), draw.choice([1.0, 0.5, 0.25])
    low, size = 16 * torch.rand(count, 2).double() - 4, 10 * torch.rand(count, 2).double() + 0.1
    low[::2], size[::2] = low[::2].round(), size[::2].ceil()
    images = torch.randint(len(input), (count, 1))
    rois = torch.cat([images, low / scale, (low + size) / scale], 1)
    return (
        input,
        rois,
        ((draw.choice([1, 2, 4]), draw.choice([1, 2, 4])), scale, draw.choice([0, 0, 1, 2])),
    )
