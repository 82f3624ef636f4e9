"""Keeps CPU metadata out of CUDA graphs, which would replay the values that it had at capture."""

from collections.abc import Callable
from typing import Any

import torch

from bevops.schemas import Schema

_CONSTANT = "_bevops_constant"


def is_under_way() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def constant(make: Callable[[], torch.Tensor]) -> torch.Tensor:
    """A CPU tensor that a graph may hold, since the caller never sees it and cannot change it."""
    # The mark is on the storage, which outlasts autograd's saving. torch.func's tensors have none.
    with torch._C._DisableFuncTorch():
        tensor = make()
        setattr(tensor.untyped_storage(), _CONSTANT, True)
    return tensor


def guarded(declared: Schema, kernel: Callable[..., Any], first_input: int) -> Callable[..., Any]:
    """Every call ends in its kernel: through `torch.ops` and from exported programs too."""
    metadata = [(i, e.name) for i, e in enumerate(declared.inputs, first_input) if e.metadata]
    if not metadata:
        return kernel

    def run(*arguments: Any) -> Any:
        for i, label in metadata:
            tensor = arguments[i]
            if tensor is None or not tensor.is_cpu:
                continue
            if not is_under_way():
                break
            if not hasattr(tensor.untyped_storage(), _CONSTANT):
                raise ValueError(
                    f"{declared.name}: {label} must be on the GPU, or be a list, while a CUDA "
                    "graph is captured, got a CPU tensor, whose later values no replay would see"
                )
        return kernel(*arguments)

    return run
