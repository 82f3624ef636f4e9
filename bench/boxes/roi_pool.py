from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.boxes.points_in_boxes import boxes_on
from bench.case import Case, Contest, Peer, Setting, bound, log_uniform, pick

Scene = Callable[[], tuple[Tensor, Tensor]]


def _scene(setting: Setting, sweep: str, points: int, boxes: int) -> tuple[Tensor, Tensor]:
    cloud = setting.sweep(sweep)
    cloud = cloud[torch.randperm(max(points, len(cloud)))[:points] % len(cloud)]
    return cloud, boxes_on(setting, cloud, boxes)


def _in_box_axes(points: Tensor, boxes: Tensor) -> tuple[list[Tensor], Tensor]:
    """Each point's offsets from each box's centre, and whether it is inside. All are [T,P]."""
    dx, dy, dz = (points[:, axis] - boxes[:, axis, None] for axis in range(3))
    cos, sin, halves = boxes[:, 6:].cos(), boxes[:, 6:].sin(), boxes[:, 3:6].T[..., None] / 2
    x, y = dx * cos + dy * sin, dy * cos - dx * sin
    return [x, y, dz], (x.abs() < halves[0]) & (y.abs() < halves[1]) & (dz.abs() <= halves[2])


def _plain_point_pool(points: Tensor, features: Tensor, boxes: Tensor, count: int) -> Tensor:
    inside = _in_box_axes(points, boxes)[1]
    held = inside.sum(1, keepdim=True)
    # An empty box reads the last entry, which leads to a row of zeros.
    members = torch.cat([inside.nonzero()[:, 1], held.new_tensor([len(points)])])
    slots = held.cumsum(0) - held + torch.arange(count, device=held.device) % held.clamp(min=1)
    rows = torch.nn.functional.pad(torch.cat([points, features], 1), (0, 0, 0, 1))
    chosen = members[slots.where(held > 0, -1)]
    return rows.index_select(0, chosen.flatten()).view(*chosen.shape, -1)


def _plain_voxel_pool(
    points: Tensor, features: Tensor, boxes: Tensor, side: int, reduce: str
) -> Tensor:
    offsets, inside = _in_box_axes(points, boxes)
    box, point = inside.nonzero().unbind(1)
    cell = box
    for axis, offset in enumerate(offsets):
        along = (offset[box, point] / boxes[box, 3 + axis] + 0.5) * side
        cell = cell * side + along.long().clamp(0, side - 1)
    rows = features.index_select(0, point)
    pooled = rows.new_zeros(len(boxes) * side**3, rows.shape[1]).scatter_reduce_(
        0, cell[:, None].expand_as(rows), rows, reduce.replace("max", "amax"), include_self=False
    )
    return pooled.view(len(boxes), side, side, side, -1)


def _point_pool(*arguments: Any) -> Any:
    return bevops.roi_point_pool(*arguments)[0]


def _contest(
    functions: tuple[Callable[..., Tensor], Callable[..., Tensor]],
    scene: Scene,
    channels: int,
    *options: Any,
    backward: bool = False,
) -> Contest:
    (ours, plain), (points, boxes) = functions, scene()
    features = torch.randn(len(points), channels, device=points.device, requires_grad=backward)
    given = points, features, boxes, *options
    grad = torch.randn_like(ours(*given)) if backward else None
    return Contest(bound(grad, ours, given), {"PyTorch": lambda: Peer(bound(grad, plain, given))})


_points = partial(_contest, (_point_pool, _plain_point_pool))
_voxels = partial(_contest, (bevops.roi_voxel_pool, _plain_voxel_pool))


def listed(setting: Setting) -> Iterator[Case]:
    scene = partial(_scene, setting, setting.sweep_names()[0], 16_384, 128 * setting.batch)
    name, target = "128 boxes on 16,384 points", 10 if setting.on_gpu else 20
    # The wider rows are PointRCNN's and Part-A2's. Their time goes on writing the result.
    for channels, goal in ((4, target), (130, 2)):
        build = partial(_points, scene, channels, 512)
        yield Case("roi_point_pool", f"{name}, 512 of {channels} channels", build, goal)
    for channels, reduce, goal in ((4, "mean", target), (16, "max", target)):
        words, build = (
            f"{name}, 12³ cells, {reduce} of {channels}",
            partial(_voxels, scene, channels, 12, reduce),
        )
        yield Case("roi_voxel_pool", words, build, goal)
    yield Case("roi_voxel_pool", f"{words}, with backward", partial(build, backward=True), 2)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    sweep, points = pick(rng, *setting.sweep_names()), log_uniform(rng, 10, 100_000)
    boxes, channels = log_uniform(rng, 1, min(500, 1e7 / points)), pick(rng, 1, 4, 16, 64, 130)
    scene, backward = partial(_scene, setting, sweep, points, boxes), pick(rng, False, True)
    name = f"{boxes} boxes on [{points},{channels}] of {sweep}{', with backward' * backward}"
    if rng.random() < 0.5:
        count = pick(rng, 1, 16, 128, 512)
        build = partial(_points, scene, channels, count, backward=backward)
        return Case("roi_point_pool", f"{name}, {count} each", build)
    side, reduce = pick(rng, 1, 3, 6, 12), pick(rng, "max", "sum", "mean")
    build = partial(_voxels, scene, channels, side, reduce, backward=backward)
    return Case("roi_voxel_pool", f"{name}, {reduce} in {side}³ cells", build)


def smallest() -> dict[str, tuple[Any, ...]]:
    given = torch.ones(1, 3), torch.ones(1, 1), torch.ones(1, 7), 1
    return {"roi_point_pool": given, "roi_voxel_pool": given}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def scene(n: int) -> Scene:
        return partial(_scene, setting, setting.sweep_names()[0], 16_384, 128 * n)

    return {
        "roi_point_pool, 128 boxes": lambda n: _points(scene(n), 16, 512),
        "roi_voxel_pool, 128 boxes": lambda n: _voxels(scene(n), 16, 12, "max"),
    }
