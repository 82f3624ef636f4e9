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

OPERATOR = "geometric_kernel_attention"


class Shape(NamedTuple):
    batch: int
    levels: tuple[tuple[int, int], ...]
    heads: int
    channels: int
    queries: int
    points: int


MAPTR = Shape(batch=6, levels=((15, 25),), heads=4, channels=64, queries=7137, points=15)


def _rows(value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor) -> Tensor:
    """Each tap's row of `value`, seen as [B*K*H,D]."""
    batch, keys, heads, _ = value.shape
    heights, widths = shapes[:, :1], shapes[:, 1:]
    x, y = locations.long().clamp(min=0).unbind(-1)
    key = starts[:, None] + y.minimum(heights - 1) * widths + x.minimum(widths - 1)
    arange = partial(torch.arange, device=value.device)
    first = arange(batch).view(-1, 1, 1, 1, 1) * keys * heads + arange(heads).view(-1, 1, 1)
    return first + key * heads


def _embedding_bag(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    rows = _rows(value, shapes, starts, locations).flatten(0, 2).flatten(1)
    sums = functional.embedding_bag(
        rows, value.flatten(0, 2), per_sample_weights=weights.view(rows.shape), mode="sum"
    )
    return sums.view(*weights.shape[:2], -1)


def _indexing(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor
) -> Tensor:
    taps = value.flatten(0, 2)[_rows(value, shapes, starts, locations)]
    return (taps * weights[..., None]).sum((3, 4)).flatten(2)


def contest(
    setting: Setting,
    shape: Shape,
    *,
    backward: bool = False,
    location_type: torch.dtype = torch.int64,
    dtype: torch.dtype = torch.float32,
    head_major: bool = False,
) -> Contest:
    batch, levels, heads, channels, queries, points = shape
    with setting.device:
        shapes = torch.tensor(levels)
        sizes = shapes.prod(1)
        value = torch.randn(batch, int(sizes.sum()), heads, channels, dtype=dtype)
        spread = 1.2 * torch.rand(batch, queries, heads, len(levels), points, 2) - 0.1
        locations = (spread * shapes.flip(1)[:, None]).to(location_type)
        weights = torch.rand(locations.shape[:-1], dtype=dtype)
        grad = torch.randn(batch, queries, heads * channels, dtype=dtype)
    inputs = (value, shapes, sizes.cumsum(0) - sizes, locations, weights)
    ours = (
        value.transpose(1, 2).contiguous().transpose(1, 2) if head_major else value,
        *inputs[1:],
    )
    for tensor in (value, ours[0], weights):
        tensor.requires_grad_(backward)

    bind = partial(bound, grad if backward else None)

    peers: dict[str, Callable[[], Peer]] = {
        "embedding_bag": lambda: Peer(bind(_embedding_bag, inputs))
    }
    if setting.on_gpu or shape == MAPTR:
        peers["embedding_bag compiled"] = lambda: Peer(bind(compiled(_embedding_bag), inputs))
        peers["indexing compiled"] = lambda: Peer(bind(compiled(_indexing), inputs))
    tolerance = feature_tolerance(dtype, backward)
    return Contest(bind(bevops.geometric_kernel_attention, ours), peers, tolerance=tolerance)


def listed(setting: Setting) -> Iterator[Case]:
    build = partial(partial, contest, setting, MAPTR._replace(batch=MAPTR.batch * setting.batch))
    forward, both = (2, 2) if setting.on_gpu else (2.5, 8)
    for dtype in (torch.float32, torch.float16) if setting.on_gpu else (torch.float32,):
        name = "MapTR" if dtype == torch.float32 else "MapTR, float16"
        yield Case(OPERATOR, f"{name}, int64 locations", build(dtype=dtype), forward)
        yield Case(
            OPERATOR,
            f"{name}, float locations",
            build(dtype=dtype, location_type=torch.float32),
            forward,
        )
        yield Case(OPERATOR, f"{name}, head-major", build(dtype=dtype, head_major=True), forward)
        yield Case(OPERATOR, f"{name}, with backward", build(dtype=dtype, backward=True), both)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    side = log_uniform(rng, 4, 128)
    levels = tuple((max(side >> i, 1), max(2 * side >> i, 1)) for i in range(pick(rng, 1, 1, 2, 4)))
    batch, heads, channels = (
        pick(rng, 1, 1, 2, 6),
        pick(rng, 1, 4, 8),
        pick(rng, 1, 3, 20, 32, 64, 130),
    )
    points = pick(rng, 1, 4, 9, 15, 49)
    queries = log_uniform(rng, 1, 3e7 / (batch * heads * (channels + 6 * len(levels) * points)))
    shape = Shape(batch, levels, heads, channels, queries, points)
    backward, head_major = pick(rng, False, True), pick(rng, False, True)
    dtype = pick_feature_type(rng)
    location_type = pick(rng, torch.int64, torch.int32, torch.float32)
    name = (
        f"B {batch}, K {sum(h * w for h, w in levels)}, H {heads}, D {channels}, Q {queries}, "
        f"L {len(levels)}, P {points}, {dtype}, {location_type} locations"
        f"{', head-major' * head_major}{', with backward' * backward}"
    )
    build = partial(
        contest,
        setting,
        shape,
        backward=backward,
        location_type=location_type,
        dtype=dtype,
        head_major=head_major,
    )
    return Case(OPERATOR, name, build)


def smallest() -> dict[str, tuple[Any, ...]]:
    return {
        "geometric_kernel_attention": (
            torch.ones(1, 1, 1, 1),
            torch.tensor([[1, 1]]),
            torch.tensor([0]),
            torch.ones(1, 1, 1, 1, 1, 2),
            torch.ones(1, 1, 1, 1, 1),
        )
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def queries(backward: bool, n: int) -> Contest:
        return contest(setting, MAPTR._replace(batch=1, queries=20_000 * n), backward=backward)

    return {
        "geometric_kernel_attention, batch 1": partial(queries, False),
        "the same with backward": partial(queries, True),
    }
