"""Upright boxes `(x1, y1, x2, y2)`, as mmcv and torchvision read them."""

import torch
from torch import Tensor

from bevops.compat._types import widened


def upright_boxes(boxes: Tensor, offset: int = 0) -> Tensor:
    """`offset` adds to each size. A box whose corners are swapped is empty, not mirrored."""
    low, high = widened(boxes.detach()).chunk(2, 1)
    return torch.cat([low, torch.maximum(high + offset if offset else high, low)], 1)
