from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.boxes.overlap import raised, scatter
from bench.case import Case, Contest, Peer, Setting, eager_and_compiled, log_uniform, pick

OPERATOR = "points_in_boxes"
ARGOVERSE_FRAME = 116


def boxes_on(setting: Setting, points: Tensor, count: int) -> Tensor:
    """Vehicle-sized boxes that stand on some of the points."""
    boxes = raised(scatter(setting, count, 1)).to(points)
    boxes[:, :3] += points[torch.randint(len(points), (count,)), :3] - 0.5
    return boxes


def labelled_boxes(setting: Setting) -> Tensor:
    """Those of the Argoverse sweep, with z at the bottom face."""
    assert setting.data
    rows = torch.from_numpy(np.load(setting.data / "av2/7fab_boxes.npy")).float()
    boxes = rows[rows[:, 9] == ARGOVERSE_FRAME, :7]
    boxes[:, 2] -= boxes[:, 5] / 2
    return boxes.to(setting.device)


def _lowest(inside: Tensor) -> Tensor:
    held, lowest = inside.max(-1)
    return lowest.where(held.bool(), -1)


def _broadcasting(all: bool, points: Tensor, boxes: Tensor) -> Tensor:
    dx, dy, dz = (points[:, None, axis] - boxes[:, axis] for axis in range(3))
    cos, sin = boxes[:, 6].cos(), boxes[:, 6].sin()
    along, across = (dx * cos + dy * sin).abs(), (dy * cos - dx * sin).abs()
    inside = (
        (along < boxes[:, 3] / 2) & (across < boxes[:, 4] / 2) & (dz >= 0) & (dz <= boxes[:, 5])
    )
    return inside if all else _lowest(inside)


def _mmcv(points: Tensor, boxes: Tensor, all: bool) -> Peer:
    from mmcv.ops import points_in_boxes_cpu

    run = partial(points_in_boxes_cpu, points[None], boxes[None])
    return Peer(run, lambda inside: inside[0] if all else _lowest(inside[0]))


def contest(
    points: Tensor, boxes: Tensor, all: bool = False, compile_peer: bool = False
) -> Contest:
    peers = eager_and_compiled("PyTorch", partial(_broadcasting, all), points, boxes)
    if not compile_peer:
        del peers["PyTorch compiled"]
    if points.is_cpu:
        peers["mmcv"] = partial(_mmcv, points, boxes, all)
    return Contest(partial(bevops.points_in_boxes, points, boxes, origin="bottom", all=all), peers)


def _on_sweep(
    setting: Setting, name: str, count: int, all: bool = False, shuffled: bool = False
) -> Contest:
    points = setting.sweep(name)
    if shuffled:
        points = points[torch.randperm(len(points))]
    return contest(points, boxes_on(setting, points, count), all, compile_peer=not shuffled)


def listed(setting: Setting) -> Iterator[Case]:
    target, compiled = (10, 2) if setting.on_gpu else (30, 2)
    case = partial(Case, OPERATOR, target=target, peer_targets={"PyTorch compiled": compiled})
    sweep = setting.sweep_names()[0]
    build = partial(partial, _on_sweep, setting, sweep)
    yield case(f"{sweep} sweep x 80 boxes", build(80))
    yield case(f"{sweep} sweep x 80 boxes, all", build(80, all=True))
    yield case(f"{sweep} sweep, shuffled, x 80 boxes", build(80, shuffled=True))
    if setting.data:
        yield case(
            "Argoverse sweep x its 81 boxes",
            lambda: contest(setting.sweep("Argoverse"), labelled_boxes(setting)),
        )


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    sweep, most = pick(rng, *setting.sweep_names()), log_uniform(rng, 1, 120_000)
    count, all = log_uniform(rng, 1, min(2e7 / most, 5000)), pick(rng, False, True)
    shuffled, dtype = pick(rng, False, True), pick(rng, torch.float32, torch.float32, torch.float64)

    def build() -> Contest:
        points = setting.sweep(sweep).to(dtype)
        chosen = torch.randperm(len(points))[:most]
        points = points[chosen if shuffled else chosen.sort().values]
        return contest(points, boxes_on(setting, points, count), all)

    name = f"{most} of {sweep}{', shuffled,' * shuffled} x {count} boxes{', all' * all}, {dtype}"
    return Case(OPERATOR, name, build)


def smallest() -> dict[str, tuple[Any, ...]]:
    return {OPERATOR: (torch.ones(1, 3), torch.ones(1, 7))}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def build(multiple: int) -> Contest:
        points = setting.sweep(setting.sweep_names()[0]).repeat(multiple, 1)
        return contest(points, boxes_on(setting, points, 80))

    return {"points_in_boxes, sweep x 80 boxes": build}
