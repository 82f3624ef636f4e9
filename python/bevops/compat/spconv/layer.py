"""What the convolutions and pools of spconv and mmcv have in common."""

import math
from typing import Any, Literal, TypeVar

import torch
from torch import Tensor, nn

import bevops
from bevops.compat._errors import reword
from bevops.compat.spconv.grid import SparseGrid, Table, integers

Grid = TypeVar("Grid", bound=SparseGrid)
PerAxis = int | list[int] | tuple[int, ...]

_ARGUMENTS = {"coords": "indices", "shape": "spatial_shape"}


class Layer(nn.Module):
    """A kernel that moves over a sparse tensor. Subclasses define `_run`."""

    ndim: int
    subm: bool
    transposed = False

    def _set_kernel(
        self,
        ndim: int,
        kernel_size: PerAxis,
        stride: PerAxis,
        padding: PerAxis,
        dilation: PerAxis,
        output_padding: PerAxis = 0,
    ) -> None:
        self.ndim = ndim
        self.kernel_size = self._per_axis("kernel_size", kernel_size, 1)
        self.stride = self._per_axis("stride", stride, 1)
        self.padding = self._per_axis("padding", padding, 0)
        self.dilation = self._per_axis("dilation", dilation, 1)
        self.output_padding = self._per_axis("output_padding", output_padding, 0)

    def _per_axis(self, name: str, given: Any, least: int) -> list[int]:
        owner = type(self).__name__
        is_many = isinstance(given, list | tuple) or getattr(given, "ndim", 0) > 0
        values = integers(owner, name, given if is_many else [given] * self.ndim)
        if len(values) != self.ndim or min(values) < least:
            raise ValueError(
                f"{owner}: {name} must be one integer or {self.ndim}, of at least {least}, "
                f"got {given}"
            )
        return values

    def _refusal(self, expected: str, got: Any) -> ValueError:
        return ValueError(f"{type(self).__name__}: {expected}, got {got}")

    def forward(self, input: Grid) -> Grid:
        if not isinstance(input, SparseGrid):
            kind = type(input).__name__
            raise TypeError(f"{type(self).__name__}: input must be a SparseConvTensor, got {kind}")
        if len(input.spatial_shape) != self.ndim:
            raise self._refusal(f"input must have {self.ndim} axes", input.spatial_shape)
        self._require_rows(input, input.indices, "its indices")
        try:
            output: Grid = self._run(input)
        except (MemoryError, TypeError, ValueError) as error:
            reword(error, type(self).__name__, _ARGUMENTS)
            raise
        return output

    def _run(self, input: Any) -> Any:
        raise NotImplementedError

    def _require_rows(self, input: SparseGrid, sites: Tensor, origin: str) -> None:
        # While a graph is captured, the counts are unknown.
        if not torch.compiler.is_compiling() and input.features.shape[0] != sites.shape[0]:
            expected = f"input must have the {sites.shape[0]} rows of {origin}"
            raise self._refusal(expected, input.features.shape[0])

    def _new_table(self, input: SparseGrid) -> Table:
        kind: Literal["submanifold", "transposed", "regular"] = (
            "submanifold" if self.subm else "transposed" if self.transposed else "regular"
        )
        indices, dense_shape, neighbors = bevops.sparse_neighbors(
            input.indices,
            input.spatial_shape,
            self.kernel_size,
            kind=kind,
            stride=self.stride,
            padding=self.padding,
            dilation=self.dilation,
            output_padding=self.output_padding if self.transposed else 0,
        )
        shape = list(dense_shape)
        if kind == "transposed" and max(self.dilation) > 1:
            # Both libraries size the output as if there were no dilation, which crops it.
            axes = zip(shape, self.kernel_size, self.dilation, strict=True)
            shape = [size - (kernel - 1) * (dilation - 1) for size, kernel, dilation in axes]
            if min(shape) < 1:
                raise self._refusal("padding must leave an output", self.padding)
            inside = (indices[:, 1:] < indices.new_tensor(shape)).all(1)
            indices, neighbors = indices[inside], neighbors[inside]
        return Table(
            input.indices if self.subm else indices,
            input.indices,
            neighbors,
            shape,
            input.spatial_shape,
            self.kernel_size,
            self.dilation,
            self.subm,
        )

    def _max_from_zero(self, input: SparseGrid, table: Table) -> Tensor:
        """Both libraries start a maximum at 0, so their pool includes a ReLU."""
        return bevops.sparse_pool(input.features, table.neighbors, "max").relu()

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation"
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class Convolution(Layer):
    """A layer with weights. Subclasses choose their layout."""

    weight: nn.Parameter
    bias: nn.Parameter | None

    def _set_channels(self, in_channels: int, out_channels: int, groups: int) -> None:
        if groups != 1:
            raise self._refusal("groups must be 1", groups)
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups

    @property
    def _initial_bound(self) -> float:
        return 1 / math.sqrt(max(1, self.in_channels * math.prod(self.kernel_size)))

    def _pointwise(self, features: Tensor) -> Tensor:
        """Reads the weight's memory as `[in,out]`, whatever its shape says."""
        if features.shape[1] != self.in_channels:
            raise self._refusal(f"input must have {self.in_channels} channels", features.shape[1])
        matrix = self.weight.reshape(self.in_channels, self.out_channels)
        return nn.functional.linear(features, matrix.T, self.bias)

    def extra_repr(self) -> str:
        channels = f"{self.in_channels}, {self.out_channels}"
        return f"{channels}, {super().extra_repr()}, bias={self.bias is not None}"
