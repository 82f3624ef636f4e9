"""What the sparse tensors of spconv and mmcv have in common."""

import math
import operator
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Table(NamedTuple):
    """A layer's neighbours and the sites on both sides of it, under spconv's names."""

    out_indices: Tensor
    indices: Tensor
    neighbors: Tensor
    out_spatial_shape: list[int]
    spatial_shape: list[int]
    ksize: list[int]
    dilation: list[int]
    is_subm: bool


def integers(owner: str, name: str, values: Iterable[Any]) -> list[int]:
    """From a sequence, an array or a tensor."""
    try:
        return [each if isinstance(each, int) else operator.index(each) for each in values]
    except TypeError:
        raise TypeError(f"{owner}: {name} must be integers, got {values!r}") from None


def scatter_nd(indices: Tensor, updates: Tensor, shape: Iterable[int]) -> Tensor:
    """Zeros of `shape`, with `updates` at `indices [...,D]`. Duplicates overwrite each other."""
    result = updates.new_zeros(integers("scatter_nd", "shape", shape))
    sites = indices.reshape(-1, indices.shape[-1])
    rows = updates.reshape(sites.shape[0], *result.shape[sites.shape[1] :])
    return result.index_put_(sites.unbind(1), rows)


class SparseGrid:
    """`features [N,C]` at `indices [N,1+D]`, whose first column is the scene."""

    def __init__(
        self,
        features: Tensor,
        indices: Tensor,
        spatial_shape: Iterable[int],
        batch_size: int,
        grid: Tensor | None = None,
    ) -> None:
        self.features = features
        self.indices = indices
        self.spatial_shape = integers("SparseConvTensor", "spatial_shape", spatial_shape)
        self.batch_size = batch_size
        self.grid = grid
        self.indice_dict: dict[Any, Table] = {}
        for name, given in (("features", features), ("indices", indices)):
            if not isinstance(given, Tensor):
                kind = type(given).__name__
                raise TypeError(f"SparseConvTensor: {name} must be a tensor, got {kind}")
        # Rows are counted by the layers: models replace the features first and then the indices.
        columns = 1 + len(self.spatial_shape)
        if features.ndim != 2 or indices.ndim != 2 or indices.shape[1] != columns:
            raise ValueError(
                f"SparseConvTensor: features and indices must have shapes [N,C] and [N,{columns}], "
                f"got {list(features.shape)} and {list(indices.shape)}"
            )

    def __repr__(self) -> str:
        return f"SparseConvTensor[shape={self.features.shape}]"

    @property
    def spatial_size(self) -> int:
        return math.prod(self.spatial_shape)

    def find_indice_pair(self, key: Any) -> Table | None:
        return None if key is None else self.indice_dict.get(key)

    def dense(self, channels_first: bool = True) -> Tensor:
        """A contiguous `[B,C,*spatial_shape]`, or `[B,*spatial_shape,C]`."""
        scenes, channels = int(self.batch_size), self.features.shape[1]
        indices = self.indices.to(self.features.device, torch.int64)
        if not channels_first:
            return scatter_nd(indices, self.features, [scenes, *self.spatial_shape, channels])
        result = self.features.new_zeros(scenes, channels, *self.spatial_shape)
        scene, *axes = indices.unbind(1)
        every_channel: tuple[Any, ...] = scene, slice(None), *axes
        result[every_channel] = self.features
        return result
