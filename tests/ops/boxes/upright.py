import torch


def upright_boxes(count, extent=20.0, step=None, dtype=torch.float64):
    """Rows of `xyxy`. With a `step` their edges often coincide, and some boxes have no area."""
    low, sizes = (torch.rand(count, 2, dtype=dtype) * most for most in (extent, 8))
    boxes = torch.cat([low, low + sizes], 1)
    return boxes if step is None else (boxes / step).round() * step
