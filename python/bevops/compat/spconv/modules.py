"""spconv's containers, and its layers that have no kernel."""

from typing import Any

from torch import Tensor, nn

from bevops.compat.spconv.chain import Chain, is_skipped
from bevops.compat.spconv.core import SparseConvTensor
from bevops.compat.spconv.layer import Convolution

__all__ = [
    "Identity",
    "RemoveGrid",
    "SparseBatchNorm",
    "SparseIdentity",
    "SparseModule",
    "SparseReLU",
    "SparseSequential",
    "SparseSyncBatchNorm",
    "ToDense",
    "assign_name_for_sparse_modules",
    "is_sparse_conv",
    "is_spconv_module",
]


class SparseModule(nn.Module):
    """`SparseSequential` gives a subclass the sparse tensor, and other modules its features."""

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self.name = name
        self._sparse_unique_name = ""


class _OnFeatures(nn.Module):
    """Lets the next base class take a sparse tensor too."""

    def forward(self, input: Any) -> Any:
        if isinstance(input, SparseConvTensor):
            return input.replace_feature(super().forward(input.features))
        return super().forward(input)


class SparseBatchNorm(_OnFeatures, nn.BatchNorm1d):
    pass


class SparseSyncBatchNorm(_OnFeatures, nn.SyncBatchNorm):
    pass


class SparseReLU(_OnFeatures, nn.ReLU):
    pass


class SparseIdentity(_OnFeatures, nn.Identity):
    pass


class Identity(nn.Identity):
    def input_spatial_size(self, out_size: Any) -> Any:
        return out_size


class ToDense(SparseModule):
    def forward(self, x: SparseConvTensor) -> Tensor:
        return x.dense()


class RemoveGrid(SparseModule):
    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        x.grid = None
        return x


class SparseSequential(Chain, SparseModule):
    """Runs sparse modules on the tensor, and ordinary ones on its features."""

    def forward(self, input: Any) -> Any:
        for module in self._steps():
            if is_spconv_module(module) or not isinstance(input, SparseConvTensor):
                input = module(input)
            elif not is_skipped(module, input):
                input = input.replace_feature(module(input.features))
        return input


def is_spconv_module(module: nn.Module) -> bool:
    return isinstance(module, (SparseModule, _OnFeatures))


def is_sparse_conv(module: nn.Module) -> bool:
    return isinstance(module, Convolution)


def assign_name_for_sparse_modules(module: nn.Module) -> None:
    for name, each in module.named_modules():
        if isinstance(each, SparseModule):
            each._sparse_unique_name = name
