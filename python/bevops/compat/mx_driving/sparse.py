"""mx_driving's sparse layers, which descend from mmcv's and share its weights and tensor."""

from typing import Any

from torch import nn

from bevops.compat.mmcv import SparseConvTensor as SparseConvTensor
from bevops.compat.mmcv import SparseModule as SparseModule
from bevops.compat.mmcv import SparseSequential as SparseSequential
from bevops.compat.mmcv import scatter_nd as scatter_nd
from bevops.compat.mmcv import sparse_layers
from bevops.compat.spconv.grid import Table
from bevops.compat.spconv.layer import PerAxis


class SparseConvolution(sparse_layers.SparseConvolution):
    """`mode="spconv"` draws the first weights from spconv's range, in place of mmcv's."""

    def __init__(self, *arguments: Any, mode: str = "mmcv", **keywords: Any) -> None:
        self.mode = mode
        super().__init__(*arguments, **keywords)
        # Unlike mmcv's, a kernel of size 1 honours its stride and padding.
        self.conv1x1 = self.conv1x1 and self.subm

    def reset_parameters(self) -> None:
        super().reset_parameters()
        if self.mode != "mmcv":
            nn.init.uniform_(self.weight, -self._initial_bound, self._initial_bound)

    def _table(self, input: SparseConvTensor) -> Table:
        """A regular layer never reuses a table. Its key is only for the inverse."""
        if not (self.subm or self.inverse):
            input.indice_dict.pop(self.indice_key, None)
        return super()._table(input)


class _Layer3d(SparseConvolution):
    subm = inverse = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        indice_key: str | None = None,
        mode: str = "mmcv",
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        kind = {"subm": self.subm, "inverse": self.inverse}
        super().__init__(3, *sizes, bias, indice_key=indice_key, mode=mode, **kind)


class SparseConv3d(_Layer3d):
    pass


class SubMConv3d(_Layer3d):
    subm = True


class SparseInverseConv3d(_Layer3d):
    inverse = True


def is_spconv_module(module: nn.Module) -> bool:
    return isinstance(module, SparseModule)


def is_sparse_conv(module: nn.Module) -> bool:
    return isinstance(module, SparseConvolution)
