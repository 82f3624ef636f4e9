"""Scene offsets from scene sizes."""

from torch import Tensor
from torch.nn.functional import pad


def offsets_of(counts: Tensor) -> Tensor:
    return pad(counts.cumsum(0), (1, 0))
