"""spconv's layers that make or take a list of sparse tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from bevops.compat.spconv.core import SparseConvTensor
from bevops.compat.spconv.functional import sparse_add
from bevops.compat.spconv.modules import SparseModule

__all__ = ["AddTable", "AddTableMisaligned", "ConcatTable", "JoinTable"]


def _aligned_features(name: str, tensors: Sequence[SparseConvTensor]) -> list[Tensor]:
    sizes = [(e.features.shape[0], int(e.batch_size), *e.spatial_shape) for e in tensors]
    # While a graph is captured, the counts of rows are unknown.
    known = 1 if torch.compiler.is_compiling() else 0
    if len({size[known:] for size in sizes}) != 1:
        raise ValueError(f"{name}: the inputs must agree in rows, scenes and shape, got {sizes}")
    return [each.features for each in tensors]


class JoinTable(SparseModule):
    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        features = _aligned_features("JoinTable", input)
        return input[0].replace_feature(torch.cat(features, 1))


class AddTable(SparseModule):
    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        first, *others = _aligned_features("AddTable", input)
        return input[0].replace_feature(sum(others, first))


class AddTableMisaligned(SparseModule):
    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        return sparse_add(*input)


class ConcatTable(SparseModule):
    """Gives its input to each of its modules."""

    def add(self, module: nn.Module) -> "ConcatTable":
        self.add_module(str(len(self._modules)), module)
        return self

    def forward(self, input: Any) -> list[Any]:
        return [module(input) for module in self._modules.values() if module is not None]
