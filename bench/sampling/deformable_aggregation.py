from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import bevops
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bench.case import (
    Case,
    Contest,
    Peer,
    Setting,
    bound,
    compiled,
    feature_tolerance,
    log_uniform,
    pick,
    pick_feature_type,
)

OPERATOR = "deformable_aggregation"


class Shape(NamedTuple):
    batch: int = 1
    anchors: int = 900
    points: int = 13
    cameras: int = 6
    levels: tuple[tuple[int, int], ...] = ((64, 176), (32, 88), (16, 44), (8, 22))
    channels: int = 256
    groups: int = 8


def _pytorch(shape: Shape, features: Tensor, locations: Tensor, weights: Tensor) -> Tensor:
    real = (
        features.dtype if features.is_cuda else torch.promote_types(features.dtype, torch.float32)
    )
    cameras = (
        features.to(real).view(shape.batch * shape.cameras, -1, shape.channels).transpose(1, 2)
    )
    grid = (2 * locations - 1).to(real).movedim(3, 1).flatten(0, 1)
    in_view = ((locations > 0) & (locations < 1)).all(-1)
    # As [L,B,cams,G,1,A,P].
    factors = (weights * in_view[..., None, None]).permute(4, 0, 3, 5, 1, 2).unsqueeze(4)
    parts: list[Tensor] = []
    for image, size, factor in zip(
        cameras.split([h * w for h, w in shape.levels], 2), shape.levels, factors, strict=True
    ):
        samples = functional.grid_sample(image.unflatten(2, size), grid, align_corners=False)
        parts.append((samples.view(*factor.shape[:3], -1, *factor.shape[4:]) * factor).sum((1, 5)))
    return sum(parts[1:], parts[0]).flatten(1, 2).transpose(1, 2).to(features.dtype)


def _locations(shape: Shape) -> Tensor:
    """An anchor's points lie together, and the cameras of a ring overlap by a sixth."""
    bearing = shape.cameras * torch.rand(shape.batch, shape.anchors, 1, 1)
    x = (bearing - torch.arange(shape.cameras)).remainder(shape.cameras) / 1.2
    y = 0.3 + 0.5 * torch.rand_like(bearing).expand_as(x)
    offsets = 0.03 * torch.randn(shape.batch, shape.anchors, shape.points, 1, 2)
    return torch.stack([x, y], -1) + offsets


def contest(
    setting: Setting, shape: Shape, *, backward: bool = False, dtype: torch.dtype = torch.float32
) -> Contest:
    with setting.device:
        shapes = torch.tensor([shape.levels] * shape.cameras)
        sizes = shapes.prod(2)
        starts = sizes.flatten().cumsum(0).view_as(sizes) - sizes
        features = torch.randn(shape.batch, int(sizes.sum()), shape.channels, dtype=dtype)
        locations = _locations(shape).to(torch.promote_types(dtype, torch.float32))
        weights = torch.rand(*locations.shape[:-1], len(shape.levels), shape.groups, dtype=dtype)
        grad = torch.randn(shape.batch, shape.anchors, shape.channels, dtype=dtype)
    for tensor in (features, locations, weights):
        tensor.requires_grad_(backward)
    bind = partial(bound, grad if backward else None)
    theirs = (shape, features, locations, weights)
    peers: dict[str, Callable[[], Peer]] = {"PyTorch": lambda: Peer(bind(_pytorch, theirs))}
    if setting.on_gpu:
        peers["PyTorch compiled"] = lambda: Peer(bind(compiled(_pytorch), theirs))
    ours = bind(bevops.deformable_aggregation, (features, shapes, starts, locations, weights))
    return Contest(ours, peers, tolerance=feature_tolerance(dtype, backward))


def listed(setting: Setting) -> Iterator[Case]:
    for backward in (False, True):
        build = partial(contest, setting, Shape(setting.batch), backward=backward)
        yield Case(
            OPERATOR, f"Sparse4D{', with backward' * backward}", build, 2 if setting.on_gpu else 15
        )


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    side = log_uniform(rng, 2, 64)
    levels = tuple((max(side >> i, 1), 3 * max(side >> i, 1)) for i in range(pick(rng, 1, 2, 4)))
    groups, points, cameras = pick(rng, 1, 4, 8), pick(rng, 1, 7, 13, 40), pick(rng, 1, 3, 6, 7)
    batch, channels = pick(rng, 1, 1, 2), groups * pick(rng, 1, 3, 20, 32, 130)
    anchors = log_uniform(rng, 1, 3e7 / (batch * (channels + 8) * points * cameras * len(levels)))
    backward, dtype = pick(rng, False, True), pick_feature_type(rng)
    name = (
        f"B {batch}, A {anchors}, P {points}, {cameras} cameras of {levels[0]}, L {len(levels)}, "
        f"C {channels}, G {groups}, {dtype}{', with backward' * backward}"
    )
    shape = Shape(batch, anchors, points, cameras, levels, channels, groups)
    return Case(OPERATOR, name, partial(contest, setting, shape, backward=backward, dtype=dtype))


def smallest() -> dict[str, tuple[Any, ...]]:
    levels = torch.tensor([[[1, 1]]]), torch.tensor([[0]])
    return {
        OPERATOR: (torch.ones(1, 1, 1), *levels, torch.rand(1, 1, 1, 1, 2), torch.ones([1] * 6))
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {f"{OPERATOR}, batch 1": lambda n: contest(setting, Shape(anchors=900 * n))}
