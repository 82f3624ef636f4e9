"""The kernels of sparse layers. Their tables are `[taps,2,N]`: each tap's (input, output) rows."""

import math
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

import bevops
from bevops.compat._types import without_autocast
from bevops.compat.mmcv.kernels.calling import gradients, kernel

__all__ = [
    "fused_indice_conv_forward",
    "get_indice_pairs_2d_forward",
    "get_indice_pairs_3d_forward",
    "get_indice_pairs_4d_forward",
    "indice_conv_backward",
    "indice_conv_forward",
    "indice_maxpool_backward",
    "indice_maxpool_forward",
]

Sizes = Sequence[int]


def _pairs_of(neighbors: Tensor, taps: int, inputs: int) -> list[Tensor]:
    """With their number for each tap. Duplicate sites repeat the taps along the columns."""
    by_tap = neighbors.unflatten(1, (neighbors.shape[1] // taps, taps)).permute(2, 0, 1)
    tap, output, repeat = (by_tap >= 0).nonzero().T.contiguous()
    slot = torch.arange(len(tap), device=tap.device) - torch.searchsorted(tap, tap)
    pairs = neighbors.new_full((taps, 2, inputs), -1, dtype=torch.int32)
    pairs[tap, 0, slot], pairs[tap, 1, slot] = by_tap[tap, output, repeat].int(), output.int()
    return [pairs, tap.bincount(minlength=taps).int()]


def _neighbors_of(pairs: Tensor, counts: Tensor, outputs: int, inverse: int = 0) -> Tensor:
    taps, _, slots = pairs.shape
    is_used = torch.arange(slots, device=pairs.device) < counts.to(pairs.device)[:, None]
    tap, slot = is_used.nonzero().T
    source, target = pairs[tap, int(bool(inverse)), slot], pairs[tap, int(not inverse), slot]
    cell, order = (target.long() * taps + tap).sort(stable=True)
    repeat = torch.arange(len(cell), device=cell.device) - torch.searchsorted(cell, cell)
    neighbors = pairs.new_full((outputs, 1 + int(repeat.max()) if len(cell) else 1, taps), -1)
    neighbors[cell // taps, repeat, cell % taps] = source[order]
    return neighbors.flatten(1)


@kernel
def get_indice_pairs_3d_forward(
    indices: Tensor, batchSize: int, outSpatialShape: Sizes, spatialShape: Sizes, kernelSize: Sizes,
    stride: Sizes, padding: Sizes, dilation: Sizes, outPadding: Sizes, _subM: int, _transpose: int,
) -> list[Tensor]:  # fmt: skip
    """For any number of axes. Returns the output's indices, the pairs, and their numbers."""
    found, _, neighbors = bevops.sparse_neighbors(
        indices,
        spatialShape,
        kernelSize,
        kind="submanifold" if _subM else "transposed" if _transpose else "regular",
        stride=stride,
        padding=padding,
        dilation=dilation,
        output_padding=outPadding if _transpose else 0,
    )
    # A transposed layer's output is sized as if there were no dilation.
    inside = (found[:, 1:] < found.new_tensor(list(outSpatialShape))).all(1)
    return [found[inside].int(), *_pairs_of(neighbors[inside], math.prod(kernelSize), len(indices))]


get_indice_pairs_2d_forward = get_indice_pairs_4d_forward = get_indice_pairs_3d_forward


def _convolve(neighbors: Tensor, features: Tensor, filters: Tensor) -> Tensor:
    weight = filters.flatten(0, -3).permute(2, 0, 1)
    return without_autocast(bevops.sparse_conv, features, weight, neighbors)


def _pool(neighbors: Tensor, features: Tensor) -> Tensor:
    return bevops.sparse_pool(features, neighbors, "max").relu()


@kernel
def indice_conv_forward(
    features: Tensor, filters: Tensor, indicePairs: Tensor, indiceNum: Tensor,
    numActOut: int, _inverse: int, _subM: int,
) -> Tensor:  # fmt: skip
    return _convolve(_neighbors_of(indicePairs, indiceNum, numActOut, _inverse), features, filters)


@kernel
def fused_indice_conv_forward(
    features: Tensor, filters: Tensor, bias: Tensor, indicePairs: Tensor, indiceNum: Tensor,
    numActOut: int, _inverse: int, _subM: int,
) -> Tensor:  # fmt: skip
    table = indicePairs, indiceNum, numActOut, _inverse, _subM
    return indice_conv_forward(features, filters, *table).add_(bias)


@kernel
def indice_conv_backward(
    features: Tensor, filters: Tensor, outGrad: Tensor, indicePairs: Tensor, indiceNum: Tensor,
    _inverse: int, _subM: int,
) -> list[Tensor]:  # fmt: skip
    neighbors = _neighbors_of(indicePairs, indiceNum, len(outGrad), _inverse)
    return list(gradients(partial(_convolve, neighbors), outGrad, features, filters))


@kernel
def indice_maxpool_forward(
    features: Tensor, indicePairs: Tensor, indiceNum: Tensor, numAct: int
) -> Tensor:
    return _pool(_neighbors_of(indicePairs, indiceNum, numAct), features)


@kernel
def indice_maxpool_backward(
    features: Tensor, outFeatures: Tensor, outGrad: Tensor, indicePairs: Tensor, indiceNum: Tensor
) -> Tensor:
    neighbors = _neighbors_of(indicePairs, indiceNum, len(outGrad))
    return gradients(partial(_pool, neighbors), outGrad, features)[0]
