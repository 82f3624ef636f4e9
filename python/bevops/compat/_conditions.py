"""Checks of input that a recorded program can hold, where neither data nor sizes may be known."""

import torch
from torch import Tensor

from bevops.torch import recording


def holds(condition: Tensor, rule: str) -> bool:
    """While a program is recorded there may be no data, so the check goes into the program."""
    if not recording.is_under_way():
        return bool(condition)
    torch._assert_async(condition, rule)
    return True


def is_as_long(a: Tensor, b: Tensor) -> bool:
    if torch.compiler.is_compiling():
        torch._check(a.shape[0] == b.shape[0])
    return a.shape[0] == b.shape[0]
