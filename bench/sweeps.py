"""Clouds of several sweeps, as detectors accumulate them."""

import torch
from torch import Tensor

from bench.case import Setting

METRES_PER_SWEEP = 0.5


def accumulated(setting: Setting, count: int, name: str | None = None) -> Tensor:
    """One sweep, seen from `count` places along the road."""
    sweep = setting.sweep(name or setting.sweep_names()[0])
    step = sweep.new_tensor([METRES_PER_SWEEP, 0.03, 0.002])
    return torch.cat([sweep - index * step for index in range(count)])
