"""spconv's tensor."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

from torch import Tensor

from bevops.compat.spconv.grid import SparseGrid, Table

__all__ = ["ConvAlgo", "SparseConvTensor"]


class ConvAlgo(Enum):
    """Layers accept any of these, and run the same way for each."""

    Native = 0
    MaskImplicitGemm = 1
    MaskSplitImplicitGemm = 2


class SparseConvTensor(SparseGrid):
    """`features [N,C]` at `indices [N,1+D]`, with the tables that keyed layers have made."""

    def __init__(
        self,
        features: Tensor,
        indices: Tensor,
        spatial_shape: Iterable[int],
        batch_size: int,
        grid: Tensor | None = None,
        voxel_num: Tensor | None = None,
        indice_dict: dict[Any, Table] | None = None,
        benchmark: bool = False,
        permanent_thrust_allocator: bool = False,
        enable_timer: bool = False,
        force_algo: ConvAlgo | None = None,
    ) -> None:
        super().__init__(features, indices, spatial_shape, batch_size, grid)
        self.voxel_num = voxel_num
        self.benchmark = benchmark
        if indice_dict is not None:
            self.indice_dict = indice_dict

    @classmethod
    def from_dense(cls, x: Tensor) -> "SparseConvTensor":
        """The sites of a channels-last `[B,...,C]` that are not all zeros."""
        occupied = x.ne(0).any(-1)
        return cls(x[occupied], occupied.nonzero().int(), x.shape[1:-1], x.shape[0])

    def at_sites(
        self, features: Tensor, indices: Tensor, shape: list[int], tables: dict[Any, Table]
    ) -> "SparseConvTensor":
        """A tensor of the same scenes."""
        return SparseConvTensor(
            features, indices, shape, self.batch_size, self.grid, self.voxel_num, tables
        )

    def replace_feature(self, feature: Tensor) -> "SparseConvTensor":
        return self.at_sites(feature, self.indices, self.spatial_shape, self.indice_dict)

    def shadow_copy(self) -> "SparseConvTensor":
        return self.replace_feature(self.features)

    def select_by_index(self, valid_indices: Tensor) -> "SparseConvTensor":
        features, indices = self.features[valid_indices], self.indices[valid_indices]
        return self.at_sites(features, indices, self.spatial_shape, {})

    def minus(self) -> "SparseConvTensor":
        return self.replace_feature(-self.features)

    def __add__(self, other: "SparseConvTensor | Tensor") -> "SparseConvTensor":
        addend = other.features if isinstance(other, SparseConvTensor) else other
        return self.replace_feature(self.features + addend)

    __radd__ = __add__
