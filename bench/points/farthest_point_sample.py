"""fpsample starts at a point of its own, so answers are compared by their spacing."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

from bench.case import Case, Contest, Peer, Setting, log_uniform, pick
from bench.sweeps import accumulated

OPERATOR = "farthest_point_sample"
# The heights of its tree that fpsample is tried with. The best one counts.
HEIGHTS = (3, 5, 7, 9)


def _spacing(clouds: Tensor, picks: Any) -> Tensor:
    """How far each scene's last pick is from the others, on average."""
    index = torch.as_tensor(np.asarray(picks, np.int64)) if clouds.is_cpu else picks
    picked = clouds.take_along_dim(index.view(len(clouds), -1, 1) % clouds.shape[1], 1)
    return (picked[:, :-1] - picked[:, -1:]).square().sum(2).sqrt().amin(1).mean()


def _fpsample(clouds: Tensor, count: int, height: int) -> Peer:
    from fpsample import bucket_fps_kdline_sampling as sample

    arrays = clouds.numpy()
    return Peer(lambda: [sample(a, count, height, 0) for a in arrays], partial(_spacing, clouds))


def _torch_cluster(clouds: Tensor, count: int) -> Peer:
    from torch_cluster import fps

    scenes, size, _ = clouds.shape
    ptr = torch.arange(scenes + 1, device=clouds.device) * size
    ratio = (count - 0.5) / size
    run = partial(fps, clouds.flatten(0, 1), ratio=ratio, random_start=False, ptr=ptr)
    return Peer(run, partial(_spacing, clouds))


def _plain_loop(clouds: Tensor, count: int) -> Tensor:
    nearest = clouds.new_full(clouds.shape[:2], torch.inf)
    picks = [clouds.new_zeros(len(clouds), 1, 1, dtype=torch.int64)]
    while len(picks) < count:
        squares = (clouds - clouds.take_along_dim(picks[-1], 1)).square().sum(2)
        picks.append(torch.minimum(nearest, squares, out=nearest).argmax(1)[:, None, None])
    return torch.cat(picks, 1)


def contest(clouds: Tensor, count: int) -> Contest:
    answer = partial(_spacing, clouds)
    peers: dict[str, Callable[[], Peer]] = {"torch_cluster": partial(_torch_cluster, clouds, count)}
    if clouds.is_cuda:
        peers["PyTorch"] = lambda: Peer(partial(_plain_loop, clouds, count), answer)
    else:
        for height in HEIGHTS:
            if 2**height <= clouds.shape[1]:
                peers[f"fpsample (h {height})"] = partial(_fpsample, clouds, count, height)
    # With few picks, the start decides much of the spacing.
    tolerance = max(0.03, 3 / count**0.5)
    return Contest(partial(bevops.farthest_point_sample, clouds, count), peers, answer, tolerance)


def _on_sweep(setting: Setting, name: str, count: int) -> Contest:
    return contest(setting.sweep(name)[None], count)


def _subsets(setting: Setting, name: str, scenes: int, size: int, count: int) -> Contest:
    sweep = setting.sweep(name)
    return contest(
        torch.stack([sweep[torch.randperm(len(sweep))[:size]] for _ in range(scenes)]), count
    )


def listed(setting: Setting) -> Iterator[Case]:
    targets = {} if setting.on_gpu else {"torch_cluster": 60.0}
    names = setting.sweep_names()
    for name in names:
        yield Case(
            OPERATOR, f"{name} sweep to 2048", partial(_on_sweep, setting, name, 2048), 2, targets
        )
    build = partial(_subsets, setting, names[0], 16, 16384, 4096)
    yield Case(OPERATOR, "16 x 16,384 to 4096", build, 2, targets)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    sweep, size = pick(rng, *setting.sweep_names()), log_uniform(rng, 64, 30000)
    scenes, count = log_uniform(rng, 1, 6e4 / size), log_uniform(rng, 8, min(size / 2, 2000))
    name = f"{scenes} x {size} of the {sweep} sweep to {count}"
    return Case(OPERATOR, name, partial(_subsets, setting, sweep, scenes, size, count))


def smallest() -> dict[str, tuple[Any, ...]]:
    return {OPERATOR: (torch.ones(1, 3), 1)}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    return {
        f"{OPERATOR}, 2048 for each sweep": lambda n: contest(
            accumulated(setting, n)[None], 2048 * n
        )
    }
