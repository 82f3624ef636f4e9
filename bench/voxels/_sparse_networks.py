"""Well-known sparse networks. `layers` is `spconv.pytorch`, or its adapter."""

from itertools import pairwise
from typing import Any

import torch
from torch import nn


def _normed(layers: Any, convolution: Any) -> Any:
    norm = nn.BatchNorm1d(convolution.out_channels, eps=1e-3)
    return layers.SparseSequential(convolution, norm, nn.ReLU())


def _submanifold(layers: Any, before: int, after: int, key: str) -> Any:
    return _normed(layers, layers.SubMConv3d(before, after, 3, bias=False, indice_key=key))


def _residual(layers: Any, before: int, after: int, key: str) -> Any:
    body = layers.SparseSequential(
        _submanifold(layers, before, after, key),
        layers.SubMConv3d(after, after, 3, bias=False, indice_key=key),
        nn.BatchNorm1d(after, eps=1e-3),
    )
    shortcut = layers.Identity()
    if before != after:
        projection = layers.SubMConv3d(before, after, 1, bias=False)
        shortcut = layers.SparseSequential(projection, nn.BatchNorm1d(after, eps=1e-3))
    branches = layers.ConcatTable().add(body).add(shortcut)
    return layers.SparseSequential(branches, layers.AddTable(), nn.ReLU())


def _encoder(layers: Any, channels: int, widths: list[int], block: Any, first_blocks: int) -> Any:
    stages = [_submanifold(layers, channels, widths[0], "0")]
    stages += [block(layers, widths[0], widths[0], "0") for _ in range(first_blocks)]
    for level, (before, after) in enumerate(pairwise(widths), 1):
        padding = (0, 1, 1) if level == 3 else 1
        stages.append(
            _normed(layers, layers.SparseConv3d(before, after, 3, 2, padding, bias=False))
        )
        stages += [block(layers, after, after, str(level)) for _ in range(2)]
    last = layers.SparseConv3d(widths[-1], 128, (3, 1, 1), (2, 1, 1), bias=False)
    return layers.SparseSequential(*stages, _normed(layers, last))


def second(layers: Any, channels: int) -> Any:
    """12 layers."""
    return _encoder(layers, channels, [16, 32, 64, 64], _submanifold, 1)


def centerpoint(layers: Any, channels: int) -> Any:
    """21 layers, most of them in residual blocks."""
    return _encoder(layers, channels, [16, 32, 64, 128], _residual, 2)


class _Level(nn.Module):
    """Goes down, through the levels below, and up again beside its input."""

    def __init__(self, layers: Any, down: list[int], up: list[int], depth: int = 0) -> None:
        super().__init__()
        outer, inner, key = down[0], down[1], f"down{depth}"
        self.down = layers.SparseSequential(
            _normed(layers, layers.SparseConv3d(outer, outer, 2, 2, bias=False, indice_key=key)),
            _residual(layers, outer, inner, str(depth + 1)),
            _residual(layers, inner, inner, str(depth + 1)),
        )
        self.below = _Level(layers, down[1:], up[1:], depth + 1) if up[1:] else nn.Identity()
        rising = up[1] if up[1:] else inner
        self.up = _normed(layers, layers.SparseInverseConv3d(rising, up[0], 2, key, bias=False))
        self.merge = layers.SparseSequential(
            _residual(layers, up[0] + outer, up[0], str(depth)),
            _residual(layers, up[0], up[0], str(depth)),
        )

    def forward(self, input: Any) -> Any:
        risen = self.up(self.below(self.down(input)))
        return self.merge(risen.replace_feature(torch.cat([risen.features, input.features], 1)))


def mink_unet(layers: Any, channels: int) -> Any:
    """MinkUNet-18, with inverse layers, and size-1 kernels in its shortcuts and head."""
    return nn.Sequential(
        _submanifold(layers, channels, 32, "0"),
        _submanifold(layers, 32, 32, "0"),
        _Level(layers, [32, 32, 64, 128, 256], [96, 96, 128, 256]),
        layers.SubMConv3d(96, 19, 1),
    )


def in_site_order(output: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """Features and indices. The libraries differ in the order of their rows."""
    indices, ranks = output.indices.unique(dim=0, return_inverse=True)
    return output.features[ranks.argsort()], indices
