"""mmcv's sparse tensor and containers.

They are not spconv's classes, because mmdetection3d tells the two tensors apart by
`replace_feature`, and changes how spconv's modules load their weights.
"""

from typing import Any

from torch import Tensor, nn

from bevops.compat.spconv.chain import Chain, is_skipped
from bevops.compat.spconv.grid import SparseGrid, scatter_nd

__all__ = ["SparseConvTensor", "SparseModule", "SparseSequential", "scatter_nd"]


class SparseConvTensor(SparseGrid):
    """`features [N,C]` at `indices [N,1+D]`. Models assign to `features`."""

    @property
    def sparity(self) -> float:
        """The share of sites that are active."""
        return self.indices.shape[0] / (self.spatial_size * int(self.batch_size))


class SparseModule(nn.Module):
    """`SparseSequential` gives a subclass the sparse tensor, and other modules its features."""


class SparseSequential(Chain, SparseModule):
    """Runs sparse modules on the tensor, and ordinary ones on its features, which they replace."""

    def forward(self, input: Any) -> Any:
        for module in self._steps():
            if isinstance(module, SparseModule) or not isinstance(input, SparseConvTensor):
                input = module(input)
            elif not is_skipped(module, input):
                input.features = module(input.features)
        return input


class ToDense(SparseModule):
    def forward(self, x: SparseConvTensor) -> Tensor:
        return x.dense()


class RemoveGrid(SparseModule):
    def forward(self, x: SparseConvTensor) -> SparseConvTensor:
        x.grid = None
        return x
