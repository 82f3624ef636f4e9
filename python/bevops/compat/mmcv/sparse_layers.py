"""mmcv's sparse convolutions and pools, which are those of spconv 1."""

import math
from functools import partial

import torch
from torch import Tensor, nn

import bevops
from bevops.compat._types import without_autocast
from bevops.compat.mmcv.sparse_modules import SparseConvTensor, SparseModule
from bevops.compat.spconv.grid import Table
from bevops.compat.spconv.layer import Convolution, Layer, PerAxis

__all__ = [
    "SparseConv2d",
    "SparseConv3d",
    "SparseConvTranspose2d",
    "SparseConvTranspose3d",
    "SparseInverseConv2d",
    "SparseInverseConv3d",
    "SparseMaxPool2d",
    "SparseMaxPool3d",
    "SubMConv2d",
    "SubMConv3d",
]


def _output(
    input: SparseConvTensor, features: Tensor, indices: Tensor, shape: list[int]
) -> SparseConvTensor:
    """A whole network shares one dictionary of tables."""
    output = SparseConvTensor(features, indices, shape, input.batch_size, input.grid)
    output.indice_dict = input.indice_dict
    return output


class SparseConvolution(Convolution, SparseModule):
    """`bevops.sparse_conv` as a layer, with `weight [*kernel,in,out]`."""

    def __init__(
        self,
        ndim: int,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis = 3,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        groups: int = 1,
        bias: bool = True,
        subm: bool = False,
        output_padding: PerAxis = 0,
        transposed: bool = False,
        inverse: bool = False,
        indice_key: str | None = None,
        fused_bn: bool = False,
    ) -> None:
        super().__init__()
        self._set_channels(in_channels, out_channels, groups)
        self._set_kernel(ndim, kernel_size, stride, padding, dilation, output_padding)
        self.subm, self.transposed, self.inverse = subm, transposed, inverse
        self.indice_key, self.fused_bn = indice_key, fused_bn
        self.conv1x1 = math.prod(self.kernel_size) == 1
        self.weight = nn.Parameter(torch.empty(*self.kernel_size, in_channels, out_channels))
        self.register_parameter("bias", nn.Parameter(torch.empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        # mmcv's range, which takes all but the weight's first axis for its fan-in.
        bound = 1 / math.sqrt(max(1, self.weight[0].numel()))
        nn.init.uniform_(self.weight, -bound, bound)
        if self.bias is not None:
            nn.init.uniform_(self.bias, -self._initial_bound, self._initial_bound)

    def _run(self, input: SparseConvTensor) -> SparseConvTensor:
        if self.conv1x1:  # whatever the stride and padding
            features = self._pointwise(input.features)
            return _output(input, features, input.indices, input.spatial_shape)
        table = self._table(input)
        source, target = table.indices, table.out_indices
        shape, convolve = table.out_spatial_shape, partial(bevops.sparse_conv)
        if self.inverse:
            source, target, shape = target, source, table.spatial_shape
            convolve = partial(bevops.sparse_conv, inverse_rows=target.shape[0])
        self._require_rows(input, source, "its indice_key")
        weight = self._weight_for(table)
        features = without_autocast(convolve, input.features, weight, table.neighbors, self.bias)
        return _output(input, features, target, shape)

    def _table(self, input: SparseConvTensor) -> Table:
        """The first layer with a key decides the geometry for all that follow."""
        table = input.find_indice_pair(self.indice_key)
        if table is not None:
            return table
        if self.inverse:
            expected = "indice_key must be that of an earlier layer"
            raise self._refusal(expected, repr(self.indice_key))
        table = self._new_table(input)
        if self.indice_key is not None:
            input.indice_dict[self.indice_key] = table
        return table

    def _weight_for(self, table: Table) -> Tensor:
        """`[out,taps,in]`: the first taps by flat number, which Cylinder3D's checkpoints need."""
        taps, own = math.prod(table.ksize), math.prod(self.kernel_size)
        if own < taps or (self.inverse and own != taps):
            expected = f"kernel_size must have the {taps} taps of its indice_key"
            raise self._refusal(expected, self.kernel_size)
        return self.weight.flatten(0, -3)[:taps].permute(2, 0, 1)


class _Regular(SparseConvolution):
    subm = False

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
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(
            self.ndim, *sizes, bias, self.subm, transposed=self.transposed, indice_key=indice_key
        )


class _Submanifold(_Regular):
    subm = True


class _Transposed(_Regular):
    transposed = True


class _Inverse(SparseConvolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        indice_key: str | None = None,
        bias: bool = True,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size
        super().__init__(self.ndim, *sizes, bias=bias, inverse=True, indice_key=indice_key)


class SparseMaxPool(Layer, SparseModule):
    """The greatest of 0 and the features under the kernel."""

    def __init__(
        self,
        ndim: int,
        kernel_size: PerAxis,
        stride: PerAxis = 1,
        padding: PerAxis = 0,
        dilation: PerAxis = 1,
        subm: bool = False,
    ) -> None:
        super().__init__()
        self._set_kernel(ndim, kernel_size, stride, padding, dilation)
        self.subm = subm

    def _run(self, input: SparseConvTensor) -> SparseConvTensor:
        table = self._new_table(input)
        features = self._max_from_zero(input, table)
        return _output(input, features, table.out_indices, table.out_spatial_shape)


class _MaxPool(SparseMaxPool):
    def __init__(
        self, kernel_size: PerAxis, stride: PerAxis = 1, padding: PerAxis = 0, dilation: PerAxis = 1
    ) -> None:
        super().__init__(self.ndim, kernel_size, stride, padding, dilation)


class SubMConv2d(_Submanifold):
    ndim = 2


class SubMConv3d(_Submanifold):
    ndim = 3


class SubMConv4d(_Submanifold):
    ndim = 4


class SparseConv2d(_Regular):
    ndim = 2


class SparseConv3d(_Regular):
    ndim = 3


class SparseConv4d(_Regular):
    ndim = 4


class SparseConvTranspose2d(_Transposed):
    ndim = 2


class SparseConvTranspose3d(_Transposed):
    ndim = 3


class SparseInverseConv2d(_Inverse):
    ndim = 2


class SparseInverseConv3d(_Inverse):
    ndim = 3


class SparseMaxPool2d(_MaxPool):
    ndim = 2


class SparseMaxPool3d(_MaxPool):
    ndim = 3
