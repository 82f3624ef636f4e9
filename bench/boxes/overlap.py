from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, log_uniform, pick

OPERATOR = "boxes_overlap_bev"


def scatter(setting: Setting, count: int, extent: float) -> Tensor:
    """Vehicle-sized boxes over a square."""
    low = torch.tensor([0, 0, 3.0, 1.5, -torch.pi])
    high = torch.tensor([extent, extent, 6.0, 2.5, torch.pi])
    return (low + (high - low) * torch.rand(count, 5)).to(setting.device)


def raised(boxes: Tensor) -> Tensor:
    """With a z and a height, as 7 columns."""
    z, height = torch.rand(2, len(boxes), 1).to(boxes)
    return torch.cat([boxes[:, :2], z, boxes[:, 2:4], 1.5 + height, boxes[:, 4:]], 1)


def aerial(folder: Path) -> Tensor:
    """DOTA's quadrilaterals, as boxes."""
    corners = np.loadtxt(folder / "dota/P0706.txt", skiprows=2, usecols=range(8)).reshape(-1, 4, 2)
    along, across = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 1]
    sizes = np.hypot(*along.T), np.hypot(*across.T)
    boxes = np.column_stack([corners.mean(1), *sizes, np.arctan2(along[:, 1], along[:, 0])])
    return torch.from_numpy(boxes).float()


def in_degrees(boxes: Tensor, sign: int) -> Tensor:
    return torch.cat([boxes[:, :4], sign * boxes[:, 4:].rad2deg()], 1)


def _torchvision(a: Tensor, b: Tensor) -> Peer:
    from torchvision.ops import box_iou

    return Peer(partial(box_iou, in_degrees(a, -1), in_degrees(b, -1), fmt="cxcywhr"))


def _powerboxes(a: Tensor, b: Tensor) -> Peer:
    from powerboxes import rotated_iou_distance

    arrays = (in_degrees(boxes.double(), 1).numpy() for boxes in (a, b))
    return Peer(partial(rotated_iou_distance, *arrays), lambda distance: 1 - distance)


def _mmcv(a: Tensor, b: Tensor, aligned: bool) -> Peer:
    from mmcv.ops import box_iou_rotated

    return Peer(partial(box_iou_rotated, a, b, aligned=aligned))


def contest(a: Tensor, b: Tensor, aligned: bool = False) -> Contest:
    peers: dict[str, Callable[[], Peer]] = {"mmcv": partial(_mmcv, a, b, aligned)}
    if not aligned:
        peers["torchvision"] = partial(_torchvision, a, b)
    if a.is_cpu and not aligned:
        peers["powerboxes"] = partial(_powerboxes, a, b)
    return Contest(partial(bevops.boxes_overlap_bev, a, b, mode="iou", aligned=aligned), peers)


def _scattered(
    setting: Setting,
    m: int,
    n: int,
    extent: float,
    aligned: bool = False,
    dtype: torch.dtype = torch.float32,
) -> Contest:
    return contest(
        scatter(setting, m, extent).to(dtype), scatter(setting, n, extent).to(dtype), aligned
    )


def listed(setting: Setting) -> Iterator[Case]:
    build = partial(partial, _scattered, setting)
    far_ahead, ahead = (10, 10) if setting.on_gpu else (100, 1)
    yield Case(
        OPERATOR,
        "1000 x 1000, nearly all overlapping",
        build(1000, 1000, 3),
        far_ahead,
        {"powerboxes": 10},
    )
    yield Case(
        OPERATOR, "2000 x 2000 over 100 m", build(2000, 2000, 100), far_ahead, {"powerboxes": 5}
    )
    yield Case(OPERATOR, "200 x 60 over 100 m", build(200, 60, 100), 1, {"powerboxes": 5})
    if setting.data:
        boxes = aerial(setting.data).to(setting.device)
        yield Case(
            OPERATOR, "536 x 536 aerial", partial(contest, boxes, boxes), ahead, {"powerboxes": 5}
        )
    yield Case(OPERATOR, "1M aligned", build(10**6, 10**6, 3, aligned=True), ahead)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    m = log_uniform(rng, 1, 100_000)
    n = log_uniform(rng, 1, 2e6 / m)
    extent, dtype = (
        pick(rng, 3, 20, 100, 1000),
        pick(rng, torch.float32, torch.float32, torch.float64),
    )
    name = f"{m} x {n} over {extent} m, {dtype}"
    return Case(OPERATOR, name, partial(_scattered, setting, m, n, extent, dtype=dtype))


def smallest() -> dict[str, tuple[Any, ...]]:
    return {"boxes_overlap_bev": (torch.ones(1, 5), torch.ones(1, 5))}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {
        "boxes_overlap_bev, 2000 x 2000 overlapping": lambda n: contest(
            scatter(setting, 2000 * n, 3), scatter(setting, 2000, 3)
        )
    }
