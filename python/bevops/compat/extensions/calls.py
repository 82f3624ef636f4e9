"""How a compiled kernel is called: outside autograd and autocast, and with room for its results."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeAlias

import torch
from torch import Tensor

from bevops.compat._errors import reword

Kernels: TypeAlias = dict[str, Callable[..., Any]]


def as_kernel(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def kernel(*arguments: Any, **keywords: Any) -> Any:
        device = next((each.device.type for each in arguments if isinstance(each, Tensor)), "cpu")
        try:
            with torch.no_grad(), torch.autocast(device, enabled=False):
                return function(*arguments, **keywords)
        except (MemoryError, TypeError, ValueError) as error:
            reword(error, name, {})
            raise

    return kernel


def fill(room: Tensor, result: Tensor) -> None:
    """Only axes of size 1 may differ, as in the `[N,1]` that callers give for N numbers."""
    if room.squeeze().shape != result.squeeze().shape:
        raise ValueError(
            f"fill: the output must have shape {list(result.shape)}, got {list(room.shape)}"
        )
    room.copy_(result.reshape(room.shape))


def fill_each(rooms: Iterable[Tensor], results: Iterable[Tensor]) -> None:
    for room, result in zip(rooms, results, strict=True):
        fill(room, result)


def fill_start(room: Tensor, result: Tensor) -> int:
    """Fills the first rows, and returns their number."""
    fill(room[: len(result)], result)
    return len(result)
