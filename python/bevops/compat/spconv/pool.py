"""spconv's pools."""

from typing import Literal

from torch import Tensor

import bevops
from bevops.compat.spconv.core import ConvAlgo, SparseConvTensor
from bevops.compat.spconv.keyed import KeyedLayer
from bevops.compat.spconv.layer import PerAxis
from bevops.compat.spconv.modules import SparseModule

__all__ = [
    "SparseAvgPool",
    "SparseAvgPool1d",
    "SparseAvgPool2d",
    "SparseAvgPool3d",
    "SparseAvgPool4d",
    "SparseGlobalAvgPool",
    "SparseGlobalMaxPool",
    "SparseMaxPool",
    "SparseMaxPool1d",
    "SparseMaxPool2d",
    "SparseMaxPool3d",
    "SparseMaxPool4d",
]


class _Pool(KeyedLayer):
    def __init__(
        self,
        ndim: int,
        kernel_size: PerAxis = 3,
        stride: PerAxis | None = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        indice_key: str | None = None,
        subm: bool = False,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        step = kernel_size if stride is None else stride
        self._set_kernel(ndim, kernel_size, step, padding, dilation)
        self._set_key(indice_key, algo, record_voxel_count and not subm)
        self.subm = subm


class SparseMaxPool(_Pool):
    """The greatest of 0 and the features under the kernel."""

    def _run(self, input: SparseConvTensor) -> SparseConvTensor:
        table = self._table(input)
        return self._output(input, table, self._max_from_zero(input, table))


class SparseAvgPool(_Pool):
    """The mean of the active sites under the kernel."""

    def _run(self, input: SparseConvTensor) -> SparseConvTensor:
        table = self._table(input)
        features = bevops.sparse_pool(input.features, table.neighbors, "mean")
        return self._output(input, table, features)


class _FixedAxes(_Pool):
    """`subm` is from spconv-plus, which VoxelNeXt uses."""

    def __init__(
        self,
        kernel_size: PerAxis,
        stride: PerAxis | None = None,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        indice_key: str | None = None,
        algo: ConvAlgo | None = None,
        record_voxel_count: bool = False,
        name: str | None = None,
        *,
        subm: bool = False,
    ) -> None:
        sizes = kernel_size, stride, padding, dilation
        super().__init__(self.ndim, *sizes, indice_key, subm, algo, record_voxel_count, name)


class _MaxPool(_FixedAxes, SparseMaxPool):
    pass


class _AvgPool(_FixedAxes, SparseAvgPool):
    pass


class _GlobalPool(SparseModule):
    """`[B,C]`, with zeros for an empty scene."""

    reduce: Literal["max", "mean"]

    def forward(self, input: SparseConvTensor) -> Tensor:
        scenes = input.indices[:, 0].to(input.features.device)
        return bevops.scatter(input.features, scenes, self.reduce, size=int(input.batch_size))


class SparseGlobalMaxPool(_GlobalPool):
    reduce = "max"


class SparseGlobalAvgPool(_GlobalPool):
    reduce = "mean"


class SparseMaxPool1d(_MaxPool):
    ndim = 1


class SparseMaxPool2d(_MaxPool):
    ndim = 2


class SparseMaxPool3d(_MaxPool):
    ndim = 3


class SparseMaxPool4d(_MaxPool):
    ndim = 4


class SparseAvgPool1d(_AvgPool):
    ndim = 1


class SparseAvgPool2d(_AvgPool):
    ndim = 2


class SparseAvgPool3d(_AvgPool):
    ndim = 3


class SparseAvgPool4d(_AvgPool):
    ndim = 4
