"""Under a cap, peers keep other neighbours than bevops does, so answers are compared as counts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from bevops.ops.points.neighbors import Keep
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, log_uniform, pick

OPERATOR = "radius"
CDIST_ROWS = 4096
# Beyond this many edges a drawn case is capped, since peers would need minutes.
MOST_EDGES = 3e7


def _counts(queries: int, edges: Tensor) -> Tensor:
    return torch.bincount(edges[0], minlength=queries)


def _torch_cluster(points: Tensor, r: float, cap: int | None, batch: Tensor | None) -> Peer:
    from torch_cluster import radius

    run = partial(radius, points, points, r, batch, batch, cap or len(points))
    return Peer(run, partial(_counts, len(points)))


def _scipy(points: Tensor, r: float, cap: int | None) -> Peer:
    from scipy.spatial import cKDTree

    array, workers = points.numpy(), torch.get_num_threads()
    build = partial(cKDTree, array, balanced_tree=False)
    if cap:
        return Peer(
            lambda: build().query(array, cap, distance_upper_bound=r, workers=workers),
            lambda found: np.isfinite(found[0]).reshape(len(array), -1).sum(1),
        )
    # Its fastest uncapped search, which gives each pair once and in no order.
    return Peer(
        lambda: build().query_pairs(r, output_type="ndarray"),
        lambda pairs: np.bincount(pairs.ravel(), minlength=len(array)) + 1,
    )


def _open3d(points: Tensor, r: float, cap: int | None) -> Peer:
    from open3d import core

    array = core.Tensor.from_numpy(points.numpy())

    def run() -> np.ndarray:
        search = core.nns.NearestNeighborSearch(array)
        if cap:
            search.hybrid_index(r)
            return np.asarray(search.hybrid_search(array, r, cap)[2].numpy())
        search.fixed_radius_index(r)
        return np.diff(np.asarray(search.fixed_radius_search(array, r, sort=False)[2].numpy()))

    return Peer(run)


def _cdist(points: Tensor, r: float, cap: int | None, batch: Tensor | None) -> Peer:
    def block(first: int) -> Tensor:
        rows = slice(first, first + CDIST_ROWS)
        # Only the columns of the rows' own scenes.
        begin, end = 0, len(points)
        if batch is not None:
            begin, end = torch.searchsorted(
                batch, torch.stack([batch[first], batch[rows][-1] + 1])
            ).tolist()
        near = torch.cdist(points[rows], points[begin:end]) < r
        if batch is not None:
            near &= batch[rows, None] == batch[begin:end]
        if cap:
            near &= near.cumsum(1, dtype=torch.int32) <= cap
        return near.nonzero() + torch.tensor([first, begin], device=points.device)

    return Peer(
        lambda: torch.cat([block(first) for first in range(0, len(points), CDIST_ROWS)]).T,
        partial(_counts, len(points)),
    )


def contest(
    points: Tensor, r: float, cap: int | None, batch: Tensor | None = None, keep: Keep = "first"
) -> Contest:
    peers: dict[str, Callable[[], Peer]] = {}
    if points.is_cuda:
        peers["cdist"] = partial(_cdist, points, r, cap, batch)
    else:
        peers["torch_cluster"] = partial(_torch_cluster, points, r, cap, batch)
        if batch is None:
            peers |= {
                "SciPy": partial(_scipy, points, r, cap),
                "Open3D": partial(_open3d, points, r, cap),
            }
    ours = partial(
        bevops.radius,
        points,
        points,
        r,
        batch_x=batch,
        batch_y=batch,
        max_num_neighbors=cap,
        keep=keep,
    )
    # cdist's matrix product loses digits far from the origin.
    return Contest(ours, peers, partial(_counts, len(points)), 0.1 if points.is_cuda else 1e-3)


def _scenes(
    setting: Setting, scenes: int, most: int, dimensions: int, r: float, cap: int | None
) -> Contest:
    batch = torch.repeat_interleave(torch.randint(1, most + 1, (scenes,))).to(setting.device)
    return contest(200 * torch.rand(len(batch), dimensions, device=setting.device), r, cap, batch)


def _on_sweep(
    setting: Setting,
    name: str,
    r: float,
    cap: int | None,
    keep: Keep = "first",
    dimensions: int = 3,
) -> Contest:
    points = setting.sweep(name)
    features = 0.2 * torch.rand(len(points), max(dimensions - 3, 0), device=setting.device)
    points = torch.cat([points[:, :dimensions], features], 1)
    if cap is None and 100 * bevops.radius(points, points[::100], r).shape[1] > MOST_EDGES:
        cap = 256
    return contest(points, r, cap, keep=keep)


def listed(setting: Setting) -> Iterator[Case]:
    scenes_target, sweep_target = (2, 10) if setting.on_gpu else (6, 4)
    yield Case(
        OPERATOR,
        "QCNet: 256 scenes, r 50, cap 300",
        partial(_scenes, setting, 256, 512, 2, 50, 300),
        scenes_target,
    )
    first, *others = setting.sweep_names()
    searches: list[tuple[str, float, int | None, Keep]] = [
        (first, 0.4, 32, "first"),
        (first, 0.4, 32, "nearest"),
        (first, 0.4, None, "first"),
        (first, 0.1, None, "first"),
        (first, 4, 32, "first"),
    ]
    for name, r, cap, keep in searches + [(other, 0.4, 32, "first") for other in others]:
        label = f"{name} sweep, r {r}, " + (f"{keep} {cap}" if cap else "no cap")
        yield Case(OPERATOR, label, partial(_on_sweep, setting, name, r, cap, keep), sweep_target)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    dimensions, cap = pick(rng, 2, 3, 3, 3, 4, 6, 8), pick(rng, None, 1, 8, 32, 128)
    if rng.random() < 0.3:
        most = log_uniform(rng, 4, 4000)
        scenes, r = log_uniform(rng, 1, 1e5 / most), pick(rng, 10, 30, 60)
        name = f"{scenes} scenes of up to {most}, {dimensions}-D, r {r}, cap {cap}"
        return Case(OPERATOR, name, partial(_scenes, setting, scenes, most, dimensions, r, cap))
    sweep, r = pick(rng, *setting.sweep_names()), log_uniform(rng, 10, 400) / 100
    keep = pick(rng, "first", "nearest")
    name = f"{sweep} sweep, {dimensions}-D, r {r}, {keep} {cap}"
    return Case(OPERATOR, name, partial(_on_sweep, setting, sweep, r, cap, keep, dimensions))


def smallest() -> dict[str, tuple[Any, ...]]:
    return {"radius": (torch.ones(1, 2), torch.ones(1, 2), 1.0)}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    sweep = setting.sweep(setting.sweep_names()[0])
    return {
        "radius, a sweep, r 0.4, nearest 32": lambda n: contest(
            torch.cat([sweep + 300 * index for index in range(n)]), 0.4, 32, keep="nearest"
        )
    }
