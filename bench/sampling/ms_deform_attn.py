from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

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
from bench.sampling.geometric_kernel_attention import Shape
from bench.sampling.geometric_kernel_attention import smallest as smallest_attention

OPERATOR = "ms_deform_attn"
EXTENSION = "torch-ms-deform-attn"
DETR = Shape(1, ((100, 167), (50, 84), (25, 42), (13, 21)), 8, 32, queries=22_223, points=4)
BEVFORMER = Shape(6, ((116, 200), (58, 100), (29, 50), (15, 25)), 8, 32, queries=9514, points=8)


def _pytorch(
    levels: tuple[tuple[int, int], ...], value: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    images = value.permute(0, 2, 3, 1).flatten(0, 1).split([h * w for h, w in levels], 2)
    grids = (2 * locations - 1).to(value.dtype).transpose(1, 2).flatten(0, 1)
    factors = weights.transpose(1, 2).flatten(0, 1)[:, None]
    parts = [
        (
            functional.grid_sample(image.unflatten(2, size), grids[:, :, i], align_corners=False)
            * factors[:, :, :, i]
        ).sum(3)
        for i, (image, size) in enumerate(zip(images, levels, strict=True))
    ]
    return sum(parts[1:], parts[0]).reshape(len(value), -1, weights.shape[1]).transpose(1, 2)


def _locations(shape: Shape, spread: float) -> Tensor:
    """Points lie round a reference, which moves along the image from query to query."""
    order = torch.linspace(0, 1, shape.queries)
    reference = torch.stack([(order * shape.queries**0.5).frac(), order], 1)
    offsets = torch.randn(
        shape.batch, shape.queries, shape.heads, len(shape.levels), shape.points, 2
    )
    return reference.view(-1, 1, 1, 1, 2) + spread * offsets


def contest(
    setting: Setting,
    shape: Shape,
    *,
    backward: bool = False,
    dtype: torch.dtype = torch.float32,
    spread: float = 0.1,
) -> Contest:
    with setting.device:
        shapes = torch.tensor(shape.levels)
        sizes = shapes.prod(1)
        value = torch.randn(shape.batch, int(sizes.sum()), shape.heads, shape.channels, dtype=dtype)
        # Half grids, which PyTorch needs with half images, hold these exactly.
        steps = 128 if dtype.itemsize == 2 else 2**16
        locations = ((_locations(shape, spread) * steps).round() / steps).to(dtype)
        weights = torch.rand(locations.shape[:-1], dtype=dtype)
        grad = torch.randn(shape.batch, shape.queries, shape.heads * shape.channels, dtype=dtype)
    for tensor in (value, locations, weights):
        tensor.requires_grad_(backward)
    inputs = (value, shapes, sizes.cumsum(0) - sizes, locations, weights)
    bind = partial(bound, grad if backward else None)

    def pytorch(forward: Callable[..., Tensor]) -> Peer:
        if dtype.itemsize == 2 and not setting.on_gpu:
            # Its CPU kernel does not widen half coordinates, so users cast.
            return Peer(
                bind(
                    lambda *each: forward(shape.levels, *(t.float() for t in each)).to(dtype),
                    (value, locations, weights),
                )
            )
        return Peer(bind(forward, (shape.levels, value, locations, weights)))

    def extension() -> Peer:
        from torch_ms_deform_attn import ms_deform_attn

        return Peer(bind(ms_deform_attn, inputs))

    peers: dict[str, Callable[[], Peer]] = {"PyTorch": partial(pytorch, _pytorch)}
    if setting.on_gpu:
        peers["PyTorch compiled"] = lambda: pytorch(compiled(_pytorch))
    if dtype.itemsize > 2:
        peers[EXTENSION] = extension
    return Contest(
        bind(bevops.ms_deform_attn, inputs), peers, tolerance=feature_tolerance(dtype, backward)
    )


def listed(setting: Setting) -> Iterator[Case]:
    detr = DETR._replace(batch=setting.batch)
    workloads = {
        "Deformable DETR encoder": detr,
        "Deformable DETR decoder": detr._replace(queries=300),
        "BEVFormer base": BEVFORMER,
    }
    for name, shape in workloads.items():
        for dtype in (torch.float32, torch.float16) if setting.on_gpu else (torch.float32,):
            for backward in (False, True):
                label = (
                    f"{name}{', float16' * (dtype == torch.float16)}{', with backward' * backward}"
                )
                build = partial(contest, setting, shape, backward=backward, dtype=dtype)
                yield Case(OPERATOR, label, build, 2 if setting.on_gpu else 12, {EXTENSION: 2})


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    side = log_uniform(rng, 2, 160)
    levels = tuple(
        (max(side >> i, 1), max(3 * side >> i + 1, 1)) for i in range(pick(rng, 1, 3, 4, 5))
    )
    batch, heads, channels = (
        pick(rng, 1, 1, 2),
        pick(rng, 1, 4, 8),
        pick(rng, 1, 3, 20, 32, 64, 130),
    )
    points = pick(rng, 1, 4, 8, 13)
    queries = log_uniform(rng, 1, 3e7 / (batch * heads * (channels + 8) * len(levels) * points))
    backward, dtype, spread = (
        pick(rng, False, True),
        pick_feature_type(rng),
        pick(rng, 0.02, 0.1, 0.4),
    )
    name = (
        f"B {batch}, K {sum(h * w for h, w in levels)}, H {heads}, D {channels}, Q {queries}, "
        f"L {len(levels)}, P {points}, {dtype}, spread {spread}{', with backward' * backward}"
    )
    shape = Shape(batch, levels, heads, channels, queries, points)
    return Case(
        OPERATOR,
        name,
        partial(contest, setting, shape, backward=backward, dtype=dtype, spread=spread),
    )


def smallest() -> dict[str, tuple[Any, ...]]:
    return {OPERATOR: smallest_attention()["geometric_kernel_attention"]}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {
        f"{OPERATOR}, batch 1, with backward": lambda n: contest(
            setting, DETR._replace(queries=10_000 * n), backward=True
        )
    }
