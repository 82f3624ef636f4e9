"""Peers break ties in their own ways, so answers are compared as sums of squared distances."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, log_uniform, pick
from bench.sweeps import accumulated

OPERATOR = "knn"
# cdist is given no more pairs than this in one call, and on a CPU not in all.
MOST_PAIRS = 2**27


def _sums(x: Tensor, y: Tensor, neighbors: Any) -> Tensor:
    found = torch.as_tensor(np.asarray(neighbors, np.int64)) if x.is_cpu else neighbors
    return (x[found.reshape(len(y), -1)] - y[:, None]).square().sum((1, 2)).log1p()


def _scipy(x: Tensor, y: Tensor, k: int) -> Any:
    from scipy.spatial import cKDTree

    tree = cKDTree(x.numpy(), balanced_tree=False)
    return tree.query(y.numpy(), k, workers=torch.get_num_threads())[1]


def _pykdtree(x: Tensor, y: Tensor, k: int) -> Any:
    from pykdtree.kdtree import KDTree

    return KDTree(x.numpy()).query(y.numpy(), k, sqr_dists=True)[1]


def _cdist(x: Tensor, y: Tensor, k: int, scenes: int) -> Tensor:
    clouds, queries = (points.view(scenes, -1, x.shape[1]) for points in (x, y))
    nearest = [
        torch.cdist(part, clouds).topk(k, largest=False).indices
        for part in queries.split(max(MOST_PAIRS // len(x), 1), 1)
    ]
    starts = torch.arange(0, len(x), clouds.shape[1], device=x.device)
    return torch.cat(nearest, 1) + starts[:, None, None]


def contest(x: Tensor, y: Tensor, k: int, scenes: int = 1) -> Contest:
    """Scenes are of equal size."""
    batch_x, batch_y = (
        torch.arange(scenes, device=x.device).repeat_interleave(len(points) // scenes)
        if scenes > 1
        else None
        for points in (x, y)
    )

    def cluster() -> Tensor:
        from torch_cluster import knn

        return torch.as_tensor(knn(x, y, k, batch_x, batch_y, batch_size=scenes)[1])

    runs: dict[str, Callable[[], Any]] = {}
    if x.is_cuda or len(x) * len(y) // scenes <= MOST_PAIRS:
        runs["cdist"] = partial(_cdist, x, y, k, scenes)
    if x.is_cpu:
        runs["torch_cluster"] = cluster
    if x.is_cpu and scenes == 1:
        runs |= {"SciPy": partial(_scipy, x, y, k), "pykdtree": partial(_pykdtree, x, y, k)}

    def peer(run: Callable[[], Any]) -> Peer:
        return Peer(run, partial(_sums, x, y))

    return Contest(
        partial(bevops.knn, x, y, k, batch_x=batch_x, batch_y=batch_y),
        {name: partial(peer, run) for name, run in runs.items()},
        lambda edges: _sums(x, y, edges[1]),
        1e-2,
    )


def _on_sweep(setting: Setting, name: str, k: int, step: int = 1) -> Contest:
    points = setting.sweep(name)
    return contest(points, points[::step].contiguous(), k)


def _padded(setting: Setting, name: str, k: int) -> Contest:
    plain = _on_sweep(setting, name, k)
    x, y, _ = plain.ours.args
    ours = partial(bevops.knn_padded, x, y, k)
    return replace(plain, ours=ours, answer=lambda found: _sums(x, y, found[0]))


def _scenes(setting: Setting, scenes: int, size: int, dimensions: int, k: int) -> Contest:
    points = torch.randn(scenes * size, dimensions, device=setting.device)
    return contest(points, points, k, scenes)


def _graph(setting: Setting, operator: str, size: float, **cap: int) -> Contest:
    points = setting.sweep(setting.sweep_names()[0])

    def degrees(edges: Tensor) -> Tensor:
        # torch_cluster can give a node one neighbour too many.
        return torch.bincount(edges[1], minlength=len(points)).clamp(max=max([size, *cap.values()]))

    def peer() -> Peer:
        import torch_cluster

        return Peer(partial(getattr(torch_cluster, operator), points, size, **cap), degrees)

    ours = partial(getattr(bevops, operator), points, size, **cap)
    return Contest(ours, {"torch_cluster": peer}, degrees)


def listed(setting: Setting) -> Iterator[Case]:
    sweep_target, scenes_target = (10, 2) if setting.on_gpu else (3, 1.5)
    for name in setting.sweep_names():
        yield Case(
            OPERATOR, f"{name} sweep, k 16", partial(_on_sweep, setting, name, 16), sweep_target
        )
    yield Case(
        OPERATOR,
        "32 x 1024 points in 64-D, k 20",
        partial(_scenes, setting, 32, 1024, 64, 20),
        scenes_target,
    )
    first = setting.sweep_names()[0]
    yield Case(
        "knn_padded", f"{first} sweep, k 16", partial(_padded, setting, first, 16), sweep_target
    )
    yield Case("knn_graph", f"{first} sweep, k 16", partial(_graph, setting, "knn_graph", 16))
    yield Case(
        "radius_graph",
        f"{first} sweep, r 0.4, first 32",
        partial(_graph, setting, "radius_graph", 0.4, max_num_neighbors=32),
    )


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    k = pick(rng, 1, 3, 8, 16, 20, 40, 100)
    if rng.random() < 0.5:
        size = log_uniform(rng, k + 1, 5000)
        scenes, dimensions = log_uniform(rng, 1, 2e4 / size), pick(rng, 2, 3, 3, 4, 8, 32, 128)
        name = f"{scenes} x {size} points in {dimensions}-D, k {k}"
        return Case(OPERATOR, name, partial(_scenes, setting, scenes, size, dimensions, k))
    sweep, step = pick(rng, *setting.sweep_names()), pick(rng, 1, 4, 30, 1000)
    name = f"{sweep} sweep, 1 in {step} as queries, k {k}"
    return Case(OPERATOR, name, partial(_on_sweep, setting, sweep, k, step))


def smallest() -> dict[str, tuple[Any, ...]]:
    point = torch.ones(1, 2)
    return {
        "knn": (point, point, 1),
        "knn_padded": (point, point, 1),
        "knn_graph": (point, 1),
        "radius_graph": (point, 1.0),
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def build(count: int) -> Contest:
        points = accumulated(setting, count)
        return contest(points, points, 16)

    return {"knn, a sweep, k 16": build}
