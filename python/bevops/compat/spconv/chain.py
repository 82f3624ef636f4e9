"""What `SparseSequential` is in both spconv and mmcv."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import nn

from bevops.compat.spconv.grid import SparseGrid


class Chain(nn.Module):
    """Modules in order: given one by one, as one dictionary, or by keyword."""

    def __init__(self, *args: Any, **kwargs: nn.Module) -> None:
        super().__init__()
        is_named = len(args) == 1 and isinstance(args[0], Mapping)
        for name, module in [*(args[0].items() if is_named else enumerate(args)), *kwargs.items()]:
            self.add(module, str(name))

    def add(self, module: nn.Module, name: str | None = None) -> None:
        name = str(len(self)) if name is None else name
        if name in self._modules:
            raise ValueError(f"{type(self).__name__}: each name must be new, got {name!r} again")
        self.add_module(name, module)

    def _steps(self) -> list[Any]:
        """PyTorch 2.5 cannot export a loop over the module itself."""
        return list(self._modules.values())

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._steps())

    def __getitem__(self, idx: int) -> Any:
        return self._steps()[idx]


def is_skipped(module: nn.Module, input: SparseGrid) -> bool:
    """An ordinary module never sees empty features, unless later layers need its channels."""
    if torch.compiler.is_compiling():
        return False
    return input.indices.shape[0] == 0 and not isinstance(module, nn.Linear)
