"""Points into voxels, with the grids of well-known detectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from bevops.ops.voxels.voxel_reduce import Reduction
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, log_uniform, pick
from bench.sweeps import accumulated


@dataclass(frozen=True)
class Grid:
    size: tuple[float, ...]
    bounds: tuple[float, ...]
    max_points: int
    max_voxels: int


PILLARS = Grid((0.16, 0.16, 4), (0, -39.68, -3, 69.12, 39.68, 1), 32, 16_000)
SECOND = Grid((0.05, 0.05, 0.1), (0, -40, -3, 70.4, 40, 1), 5, 40_000)
CENTERPOINT = Grid((0.075, 0.075, 0.2), (-54, -54, -5, 54, 54, 3), 10, 160_000)


def _cloud(setting: Setting, name: str, sweeps: int, columns: int, step: int = 1) -> Tensor:
    points = accumulated(setting, sweeps, name)[::step]
    return torch.cat([points, torch.rand(len(points), columns - 3, device=points.device)], 1)


def _mmcv(points: Tensor, grid: Grid, *limits: int) -> Peer:
    from mmcv.ops import voxelization

    return Peer(partial(voxelization, points, list(grid.size), list(grid.bounds), *limits))


def _spconv(points: Tensor, grid: Grid) -> Peer:
    """It keeps its dense grid and its outputs from call to call, which is not timed."""
    from cumm import tensorview
    from spconv.utils import Point2VoxelCPU3d

    made = Point2VoxelCPU3d(
        grid.size, grid.bounds, points.shape[1], grid.max_voxels, grid.max_points
    )
    view = tensorview.from_numpy(points.numpy())
    return Peer(partial(made.point_to_voxel, view), lambda found: [part.numpy() for part in found])


def _plain_coords(points: Tensor, grid: Grid) -> Tensor:
    size, (low, high) = points.new_tensor(grid.size), points.new_tensor(grid.bounds).view(2, 3)
    cells = ((points[:, :3] - low) / size).floor()
    inside = ((cells >= 0) & (cells < ((high - low) / size).round())).all(1, keepdim=True)
    return torch.where(inside, cells.flip(1), -1).int()


def _keys(coords: Tensor) -> Tensor:
    z, y, x = coords.long().unbind(1)
    return (z << 40) | (y << 20) | x


def _plain_voxelize(points: Tensor, grid: Grid) -> tuple[Tensor, ...]:
    coords = _plain_coords(points, grid)
    inside = (coords[:, 0] >= 0).nonzero()[:, 0]
    keys, order = _keys(coords[inside]).sort(stable=True)
    sizes = keys.unique_consecutive(return_counts=True)[1]
    starts, members = sizes.cumsum(0) - sizes, inside[order]
    kept = members[starts].argsort()[: grid.max_voxels]
    ranks = torch.arange(grid.max_points, device=points.device)
    rows = members[(starts[kept, None] + ranks).clamp(max=len(members) - 1)]
    voxels = points[rows] * (ranks < sizes[kept, None])[..., None]
    return voxels, coords[rows[:, 0]], sizes[kept].clamp(max=grid.max_points)


def _voxelize(cloud: Callable[[], Tensor], grid: Grid) -> Contest:
    points, limits = cloud(), (grid.max_points, grid.max_voxels)
    peers: dict[str, Callable[[], Peer]] = {"mmcv": partial(_mmcv, points, grid, *limits)}
    if points.is_cuda:
        peers["PyTorch"] = lambda: Peer(partial(_plain_voxelize, points, grid))
    else:
        peers["spconv"] = partial(_spconv, points, grid)
    return Contest(partial(bevops.voxelize, points, grid.size, grid.bounds, *limits), peers)


def _padded(cloud: Callable[[], Tensor], grid: Grid) -> Contest:
    contest = _voxelize(cloud, grid)
    return replace(
        contest,
        ours=partial(bevops.voxelize_padded, *contest.ours.args),
        answer=lambda found: [part[: found[3]] for part in found[:3]],
    )


def _coords(cloud: Callable[[], Tensor], grid: Grid) -> Contest:
    points = cloud()
    peers: dict[str, Callable[[], Peer]] = {
        "mmcv": partial(_mmcv, points, grid, -1, -1),
        "PyTorch": lambda: Peer(partial(_plain_coords, points, grid)),
    }
    return Contest(partial(bevops.voxel_coords, points, grid.size, grid.bounds), peers)


def _plain_reduce(features: Tensor, coords: Tensor, reduce: Reduction) -> tuple[Tensor, Tensor]:
    kept = (coords[:, 0] >= 0).nonzero()[:, 0]
    keys, inverse = _keys(coords[kept]).unique(return_inverse=True)
    reduced = features.new_zeros(len(keys), features.shape[1]).scatter_reduce(
        0,
        inverse[:, None].expand(-1, features.shape[1]),
        features.index_select(0, kept),
        reduce.replace("max", "amax"),
        include_self=False,
    )
    return reduced, torch.stack([keys >> 40, keys >> 20, keys], 1) % 2**20


def _reduce(
    cloud: Callable[[], Tensor],
    grid: Grid,
    channels: int,
    reduce: Reduction,
    backward: bool = False,
) -> Contest:
    coords = bevops.voxel_coords(cloud(), grid.size, grid.bounds)
    features = torch.randn(len(coords), channels, device=coords.device, requires_grad=backward)

    def timed(function: Callable[..., Any]) -> partial[Any]:
        def both_ways(*arguments: Any) -> Any:
            reduced = function(*arguments)[0]
            return reduced, torch.autograd.grad(reduced, features, reduced)

        return partial(both_ways if backward else function, features, coords, reduce)

    return Contest(timed(bevops.voxel_reduce), {"PyTorch": lambda: Peer(timed(_plain_reduce))})


def listed(setting: Setting) -> Iterator[Case]:
    names = setting.sweep_names()
    one = partial(_cloud, setting, names[0], 1, 4)
    sparse = "nuScenes" if "nuScenes" in names else names[0]
    ten = partial(_cloud, setting, sparse, 10, 5)
    # mmcv fills a dense grid on each call.
    large = {} if setting.on_gpu else {"mmcv": 30.0}
    yield Case("voxelize", f"{names[0]} pillars, 0.16 m", partial(_voxelize, one, PILLARS), 2)
    yield Case("voxelize", f"{names[0]} voxels, 0.05 m", partial(_voxelize, one, SECOND), 2, large)
    yield Case(
        "voxelize",
        f"CenterPoint, ten {sparse} sweeps",
        partial(_voxelize, ten, CENTERPOINT),
        2,
        large,
    )
    yield Case("voxelize_padded", f"{names[0]} pillars, 0.16 m", partial(_padded, one, PILLARS))
    yield Case("voxel_coords", f"{names[0]} voxels, 0.05 m", partial(_coords, one, SECOND))
    yield Case(
        "voxel_reduce",
        f"ten {sparse} sweeps, mean of 5",
        partial(_reduce, ten, CENTERPOINT, 5, "mean"),
    )
    for backward in (False, True):
        name = f"{names[0]} pillars, max of 64{', with backward' * backward}"
        yield Case("voxel_reduce", name, partial(_reduce, one, PILLARS, 64, "max", backward))


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    sweep, (sweeps, step) = (
        pick(rng, *setting.sweep_names()),
        pick(rng, (1, 1), (4, 1), (1, 7), (1, 300)),
    )
    side, columns = pick(rng, 0.1, 0.2, 0.5, 2), pick(rng, 3, 4, 5, 9)
    size = (side, side, pick(rng, 0.2, 8))
    grid = Grid(
        size, (-50, -50, -5, 50, 50, 3), pick(rng, 1, 5, 20, 64), log_uniform(rng, 1e3, 1e5)
    )
    cloud = partial(_cloud, setting, sweep, sweeps, columns, step)
    name = f"1 in {step} of {sweeps} {sweep} sweeps, size {size}"
    if rng.random() < 0.6:
        name += f", {columns} columns, {grid.max_points} x {grid.max_voxels}"
        return Case("voxelize", name, partial(_voxelize, cloud, grid))
    channels, reduce = pick(rng, 1, 3, 20, 64, 130), pick(rng, "max", "sum", "mean")
    backward = pick(rng, False, True)
    name += f", {reduce} of {channels}{', with backward' * backward}"
    return Case("voxel_reduce", name, partial(_reduce, cloud, grid, channels, reduce, backward))


def smallest() -> dict[str, tuple[Any, ...]]:
    arguments = (torch.zeros(1, 4), PILLARS.size, PILLARS.bounds)
    return {
        "voxelize": (*arguments, 1, 1),
        "voxelize_padded": (*arguments, 1, 1),
        "voxel_coords": arguments,
        "voxel_reduce": (torch.ones(1, 1), torch.ones(1, 3, dtype=torch.int32)),
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def cloud(count: int) -> Callable[[], Tensor]:
        return partial(_cloud, setting, setting.sweep_names()[0], count, 4)

    unlimited = Grid(CENTERPOINT.size, CENTERPOINT.bounds, 10, 2**31)
    return {
        "voxelize, a sweep, 0.075 m": lambda n: _voxelize(cloud(n), unlimited),
        "voxel_reduce, a sweep, max of 16": lambda n: _reduce(cloud(n), CENTERPOINT, 16, "max"),
    }
