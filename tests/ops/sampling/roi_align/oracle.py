import math

import numpy as np
import torch


def _places(extent, bins, ratio):
    """[bins, samples], from the box's middle."""
    count = ratio if ratio > 0 else max(math.ceil(extent / bins), 0)
    within = (np.arange(count) + 0.5) / max(count, 1)
    return (np.arange(bins)[:, None] + within) * (extent / bins) - extent / 2


def _hats(positions, size):
    """Each position's weight on each pixel of an axis."""
    nearness = 1 - abs(positions.clip(0, size - 1)[..., None] - np.arange(size))
    return nearness.clip(0) * ((positions >= -1) & (positions <= size))[..., None]


def _weights(box, size, bins, scale, ratio, aligned):
    """[bins, H * W] for one box of (cx, cy, w, h, angle)."""
    cx, cy, w, h = box[:4] * scale - np.array([0.5, 0.5, 0, 0]) * aligned
    v = _places(h, bins[0], ratio)[:, None, :, None]
    u = _places(w, bins[1], ratio)[None, :, None, :]
    turned = ((u + 1j * v) * np.exp(1j * box[4])).reshape(math.prod(bins), v.shape[2] * u.shape[3])
    rows, columns = _hats(cy + turned.imag, size[0]), _hats(cx + turned.real, size[1])
    total = torch.from_numpy(rows).mT @ torch.from_numpy(columns)
    return total.flatten(1) / max(turned.shape[1], 1)


def roi_align_rotated(
    image, boxes, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False, clockwise=True
):
    bins = (output_size,) * 2 if isinstance(output_size, int) else output_size
    shapes = boxes[:, 1:].numpy() * [1, 1, 1, 1, 1 if clockwise else -1]
    if not aligned:
        shapes[:, 2:4] = shapes[:, 2:4].clip(1 / spatial_scale)
    weights = image.new_zeros(len(boxes), math.prod(bins), image.shape[2:].numel())
    for row, box in enumerate(shapes):
        weights[row] = _weights(box, image.shape[2:], bins, spatial_scale, sampling_ratio, aligned)
    return (image[boxes[:, 0].long()].flatten(2) @ weights.mT).unflatten(2, bins)


def roi_align(image, boxes, output_size, spatial_scale=1.0, sampling_ratio=-1, aligned=False):
    sizes = boxes[:, 3:] - boxes[:, 1:3]
    # A small upright box grows from its first corner, and a rotated one from its centre.
    sizes = sizes if aligned else sizes.clamp(min=1 / spatial_scale)
    rows = torch.cat([boxes[:, :1], boxes[:, 1:3] + sizes / 2, sizes, 0 * boxes[:, :1]], 1)
    return roi_align_rotated(image, rows, output_size, spatial_scale, sampling_ratio, aligned)
