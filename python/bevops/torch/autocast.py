"""Kernels that narrow an operator's features under autocast, on a `kind` of device."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from bevops.schemas import Schema


def _repeats(stride: Any) -> bool:
    """A symbolic stride is never 0, and comparing it would add a guard."""
    return isinstance(stride, int) and stride == 0


def _choose(declared: Schema, kind: str, arguments: Sequence[Any]) -> tuple[torch.dtype, list[int]]:
    """The result's type, and the inputs to give that type."""
    positions = [i for i, entry in enumerate(declared.inputs) if entry.narrowed]
    given = [(i, arguments[i]) for i in positions if arguments[i] is not None]
    # CPU metadata can bring a call with CUDA data here.
    narrowed = [i for i, t in given if (t.dtype, t.device.type) == (torch.float32, kind)]
    first = positions[0]
    return torch.get_autocast_dtype(kind) if first in narrowed else arguments[first].dtype, narrowed


def returning(declared: Schema, kind: str) -> Callable[..., Any]:
    operator = getattr(torch.ops.bevops, declared.name).default

    def kernel(*arguments: Any) -> Any:
        cast = list(arguments)
        dtype, narrowed = _choose(declared, kind, cast)
        for i in narrowed:
            # A narrow copy would hold every repeat, so then only the result is narrowed.
            if not any(map(_repeats, cast[i].stride())):
                cast[i] = cast[i].to(dtype)
        with torch.autocast(kind, enabled=False):
            result = operator(*cast)
        return result if result.dtype == dtype else result.to(dtype)

    return kernel


def filling(declared: Schema, kind: str) -> Callable[..., None]:
    """`out` may have the type that autocast would return. With any other, nothing is cast."""
    operator = getattr(torch.ops.bevops, f"{declared.name}_into").default

    def kernel(out: torch.Tensor, *arguments: Any) -> None:
        cast = list(arguments)
        dtype, narrowed = _choose(declared, kind, cast)
        for i in narrowed if out.dtype == dtype else ():
            once = tuple(slice(1 if _repeats(stride) else None) for stride in cast[i].stride())
            cast[i] = cast[i][once].to(dtype).expand(cast[i].shape)
        with torch.autocast(kind, enabled=False):
            operator(out, *cast)

    return kernel
