"""mx_driving's reductions by index. Unlike torch_scatter's, they default to axis 0."""

import torch
from torch import Tensor

import bevops
from bevops.compat import torch_scatter
from bevops.compat._errors import own_errors


@own_errors()
def scatter_add(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim: int = 0, dim_size: int | None = None
) -> Tensor:
    return torch_scatter.scatter_add(src, index.long(), dim, out, dim_size)


@own_errors()
def scatter_mean(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim: int = 0, dim_size: int | None = None
) -> Tensor:
    return torch_scatter.scatter_mean(src, index.long(), dim, out, dim_size)


@own_errors(src="updates", index="indices")
def scatter_max(
    updates: Tensor, indices: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The maxima and their int32 rows. An empty group has 0, and the number of rows."""
    maxima, rows = torch_scatter.scatter_max(updates, indices.flatten().long(), 0, out)
    return maxima, rows.int()


@own_errors(values="src")
def graph_softmax(src: Tensor, index: Tensor) -> Tensor:
    """`bevops.scatter_softmax`."""
    return bevops.scatter_softmax(src, index.long())


@own_errors()
def npu_unique(input_tensor: Tensor) -> Tensor:
    """The sorted distinct values."""
    values: Tensor = input_tensor.detach().unique()
    return values


@own_errors()
def unique_voxel(voxels: Tensor) -> tuple[int, Tensor, Tensor, Tensor, Tensor]:
    """Of the distinct values: their number, themselves, and where each starts in the sorted order.

    Then that order, and each value's first row.
    """
    if voxels.ndim != 1:
        raise ValueError(f"unique_voxel: voxels must have shape [N], got {list(voxels.shape)}")
    # mx_driving reads float32 as the int32 with the same bits.
    keys = voxels.view(torch.int32) if voxels.dtype == torch.float32 else voxels
    ordered, order = keys.sort(stable=True)
    values, counts = torch.unique_consecutive(ordered, return_counts=True)
    starts = counts.cumsum(0) - counts
    return len(values), values, starts.int(), order.int(), order[starts].int()
