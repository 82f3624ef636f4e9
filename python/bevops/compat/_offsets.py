"""Scene offsets from scene sizes, and each row's scene from the offsets."""

import torch
from torch import Tensor
from torch.nn.functional import pad


def offsets_of(counts: Tensor) -> Tensor:
    return pad(counts.cumsum(0), (1, 0))


def offsets_passed(offsets: Tensor, rows: int) -> Tensor:
    """For each row, how many offsets of the last axis are at or before it. None exceeds `rows`."""
    # ONNX has no searchsorted, and its exporter's repeat_interleave takes no size.
    places = offsets.long()
    marks = places.new_zeros(*places.shape[:-1], rows + 1)
    return marks.scatter_add(-1, places, torch.ones_like(places)).cumsum(-1).narrow(-1, 0, rows)
