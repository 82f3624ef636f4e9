"""spconv's convolutions."""

import math
from typing import Any

import torch
from torch import nn

import bevops
from bevops.compat.spconv.core import ConvAlgo, SparseConvTensor
from bevops.compat.spconv.keyed import KeyedLayer
from bevops.compat.spconv.layer import Convolution, PerAxis

__all__ = [
    "SparseConv1d",
    "SparseConv2d",
    "SparseConv3d",
    "SparseConv4d",
    "SparseConvTranspose1d",
    "SparseConvTranspose2d",
    "SparseConvTranspose3d",
    "SparseConvTranspose4d",
    "SparseConvolution",
    "SparseInverseConv1d",
    "SparseInverseConv2d",
    "SparseInverseConv3d",
    "SparseInverseConv4d",
    "SubMConv1d",
    "SubMConv2d",
    "SubMConv3d",
    "SubMConv4d",
]


class SparseConvolution(Convolution, KeyedLayer):
    """`bevops.sparse_conv` as a layer, with `weight [out,*kernel,in]`."""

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
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        *,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
        device: Any = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__(name)
        self._set_channels(in_channels, out_channels, groups)
        self._set_kernel(ndim, kernel_size, stride, padding, dilation, output_padding)
        self._set_key(indice_key, algo, record_voxel_count and not (subm or inverse))
        self.subm, self.transposed, self.inverse = subm, transposed, inverse
        self.fp32_accum = fp32_accum
        self.conv1x1 = math.prod(self.kernel_size) == 1 and (subm or max(self.stride) == 1)
        if self.conv1x1 and not subm and any(self.padding):
            raise self._refusal("padding must be 0 with a kernel and stride of 1", padding)
        self.weight = nn.Parameter(torch.empty(out_channels, *self.kernel_size, in_channels))
        self.register_parameter("bias", nn.Parameter(torch.empty(out_channels)) if bias else None)
        self.to(device, dtype)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for parameter in self.parameters(recurse=False):
            nn.init.uniform_(parameter, -self._initial_bound, self._initial_bound)

    def is_inverseable(self) -> bool:
        return self.indice_key is not None and not self.subm

    def _run(self, input: SparseConvTensor) -> SparseConvTensor:
        if self.conv1x1:
            # Not the transpose that the weight's shape suggests. Checkpoints are trained this way.
            return input.replace_feature(self._pointwise(input.features))
        if self.inverse:
            return self._run_inverse(input)
        table = self._table(input)
        features = bevops.sparse_conv(input.features, self.weight, table.neighbors, self.bias)
        return self._output(input, table, features)

    def _run_inverse(self, input: SparseConvTensor) -> SparseConvTensor:
        table = input.find_indice_pair(self.indice_key)
        if table is None or table.is_subm:
            expected = "indice_key must be that of an earlier layer that is not submanifold"
            raise self._refusal(expected, repr(self.indice_key))
        self._require_fit(input, table)
        rows = table.indices.shape[0]
        features = bevops.sparse_conv(
            input.features, self.weight, table.neighbors, self.bias, inverse_rows=rows
        )
        return input.at_sites(features, table.indices, table.spatial_shape, dict(input.indice_dict))


class _Submanifold(SparseConvolution):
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
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(
            self.ndim,
            *sizes,
            bias,
            subm=True,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            name=name,
        )


class _Regular(SparseConvolution):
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
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        record_voxel_count: bool = False,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(
            self.ndim,
            *sizes,
            bias,
            transposed=self.transposed,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            record_voxel_count=record_voxel_count,
            name=name,
        )


class _Transposed(_Regular):
    transposed = True


class _Inverse(SparseConvolution):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PerAxis,
        indice_key: str,
        bias: bool = True,
        algo: ConvAlgo | None = None,
        fp32_accum: bool | None = None,
        large_kernel_fast_algo: bool = False,
        name: str | None = None,
    ) -> None:
        sizes = in_channels, out_channels, kernel_size
        super().__init__(
            self.ndim,
            *sizes,
            bias=bias,
            inverse=True,
            indice_key=indice_key,
            algo=algo,
            fp32_accum=fp32_accum,
            name=name,
        )


class SubMConv1d(_Submanifold):
    ndim = 1


class SubMConv2d(_Submanifold):
    ndim = 2


class SubMConv3d(_Submanifold):
    ndim = 3


class SubMConv4d(_Submanifold):
    ndim = 4


class SparseConv1d(_Regular):
    ndim = 1


class SparseConv2d(_Regular):
    ndim = 2


class SparseConv3d(_Regular):
    ndim = 3


class SparseConv4d(_Regular):
    ndim = 4


class SparseConvTranspose1d(_Transposed):
    ndim = 1


class SparseConvTranspose2d(_Transposed):
    ndim = 2


class SparseConvTranspose3d(_Transposed):
    ndim = 3


class SparseConvTranspose4d(_Transposed):
    ndim = 4


class SparseInverseConv1d(_Inverse):
    ndim = 1


class SparseInverseConv2d(_Inverse):
    ndim = 2


class SparseInverseConv3d(_Inverse):
    ndim = 3


class SparseInverseConv4d(_Inverse):
    ndim = 4
