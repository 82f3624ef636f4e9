from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.boxes.overlap import raised, scatter
from bench.case import Case, Contest, Peer, Setting, bound, compiled, log_uniform, pick


def _common_area(a: Tensor, b: Tensor) -> Tensor:
    """bevops's own method: the integral of clamp(x) d clamp(y) round b, in a's frame."""
    dx, dy, turn = b[..., 0] - a[..., 0], b[..., 1] - a[..., 1], b[..., 4] - a[..., 4]
    cos_a, sin_a, cos, sin = a[..., 4].cos(), a[..., 4].sin(), turn.cos(), turn.sin()
    x, y = dx * cos_a + dy * sin_a, dy * cos_a - dx * sin_a
    w, h, u, v = a[..., 2] / 2, a[..., 3] / 2, b[..., 2] / 2, b[..., 3] / 2
    signs = ((1, -1), (1, 1), (-1, 1), (-1, -1))
    ux, uy, vx, vy = u * cos, u * sin, -v * sin, v * cos
    corners = [(x + i * ux + j * vx, y + i * uy + j * vy) for i, j in signs]
    clamped = [corner_y.clamp(-h, h) for _, corner_y in corners]
    slopes = -sin / cos.where(cos != 0, 1), cos / sin.where(sin != 0, 1)
    twice = torch.zeros_like(x)
    for p in range(4):
        q = (p + 1) % 4
        start, end = (corners[i][0] + (clamped[i] - corners[i][1]) * slopes[p % 2] for i in (p, q))
        first, last = start.clamp(-w, w), end.clamp(-w, w)
        share = (last - first) / (end - start).where(last != first, 1)
        twice = twice + (clamped[q] - clamped[p]) * (
            first + last + share * (start + end - first - last)
        )
    return twice / 2


def _iou(aligned: bool, a: Tensor, b: Tensor) -> Tensor:
    a = a if aligned else a[:, None]
    if b.shape[-1] == 5:
        common = _common_area(a, b)
        return common / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - common)
    top = torch.minimum(a[..., 2] + a[..., 5] / 2, b[..., 2] + b[..., 5] / 2)
    bottom = torch.maximum(a[..., 2] - a[..., 5] / 2, b[..., 2] - b[..., 5] / 2)
    footprint = [0, 1, 3, 4, 6]
    common = _common_area(a[..., footprint], b[..., footprint]) * (top - bottom).relu()
    return common / (a[..., 3] * a[..., 4] * a[..., 5] + b[..., 3] * b[..., 4] * b[..., 5] - common)


def contest(
    setting: Setting,
    m: int,
    n: int | None = None,
    *,
    extent: float = 3,
    solid: bool = False,
    backward: bool = True,
    compile_peer: bool = False,
    dtype: torch.dtype = torch.float32,
) -> Contest:
    """With no `n`, the pairs are aligned."""
    aligned = n is None
    pair = [scatter(setting, count, extent) for count in (m, n or m)]
    inputs = tuple((raised(t) if solid else t).to(dtype).requires_grad_(backward) for t in pair)
    grad = torch.rand((m,) if n is None else (m, n), dtype=dtype, device=setting.device)
    bind = partial(bound, grad if backward else None)
    peers: dict[str, Callable[[], Peer]] = {
        "PyTorch": lambda: Peer(bind(partial(_iou, aligned), inputs))
    }
    if compile_peer:
        peers["PyTorch compiled"] = lambda: Peer(bind(compiled(partial(_iou, aligned)), inputs))
    ours: Callable[..., Tensor] = (
        partial(bevops.boxes_iou_3d, aligned=aligned)
        if solid
        else partial(bevops.boxes_overlap_bev, mode="iou", aligned=aligned)
    )
    return Contest(bind(ours, inputs), peers)


def _operator(solid: bool) -> str:
    return "boxes_iou_3d" if solid else "boxes_overlap_bev"


def listed(setting: Setting) -> Iterator[Case]:
    build = partial(partial, contest, setting)
    target = 10 if setting.on_gpu else 20
    for solid in (False, True):
        yield Case(
            _operator(solid),
            "IoU loss with backward, 100,000 aligned",
            build(100_000 * setting.batch, solid=solid, compile_peer=True),
            target,
            {"PyTorch compiled": 2},
        )
    yield Case(
        _operator(False), "IoU loss with backward, 900 x 60", build(900, 60, extent=20), target
    )
    yield Case(
        _operator(True),
        "1000 x 1000 over 20 m",
        build(1000, 1000, extent=20, solid=True, backward=False),
    )


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    m = log_uniform(rng, 1, 100_000)
    n = pick(rng, None, log_uniform(rng, 1, 3e5 / m))
    extent, solid = pick(rng, 3, 20, 100), pick(rng, False, True)
    dtype = pick(rng, torch.float32, torch.float32, torch.float64)
    name = f"IoU loss with backward, {m} {f'x {n}' if n else 'aligned'} over {extent} m, {dtype}"
    return Case(
        _operator(solid),
        name,
        partial(contest, setting, m, n, extent=extent, solid=solid, dtype=dtype),
    )


def smallest() -> dict[str, tuple[Any, ...]]:
    return {
        "boxes_iou_3d": (torch.ones(1, 7), torch.ones(1, 7)),
        "boxes_overlap_bev_backward": (torch.ones(1, 1), torch.ones(1, 5), torch.ones(1, 5)),
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {"IoU loss with backward, 100,000 aligned": lambda n: contest(setting, 100_000 * n)}
