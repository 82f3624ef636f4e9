"""grid_sample on volumes."""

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
    feature_tolerance,
    in_words,
    log_uniform,
    pick,
    pick_feature_type,
)
from bench.sampling.grid_sample import PADDINGS

OPERATOR = "grid_sample"


def _grid(batch: int, size: tuple[int, ...], smooth: bool) -> Tensor:
    if not smooth:
        return 2.2 * torch.rand(batch, *size, 3) - 1.1
    warps = torch.eye(3, 4) + 0.05 * torch.randn(batch, 3, 4)
    return functional.affine_grid(warps, [batch, 1, *size], align_corners=False)


def _pytorch(volume: Tensor, grid: Tensor, mode: str, padding: str) -> Tensor:
    # PyTorch needs one type for both.
    return functional.grid_sample(volume.to(grid.dtype), grid, mode, padding, False)


def contest(
    setting: Setting,
    shape: tuple[int, ...],
    size: tuple[int, ...],
    *,
    backward: bool = False,
    smooth: bool = True,
    channels_last: bool = False,
    mode: str = "bilinear",
    padding: str = "zeros",
    dtype: torch.dtype = torch.float32,
) -> Contest:
    volume = torch.randn(shape, dtype=dtype, device=setting.device)
    grid = _grid(shape[0], size, smooth).to(
        volume.device, torch.promote_types(dtype, torch.float32)
    )
    grid.requires_grad_(backward)
    grad = torch.randn(*shape[:2], *size).to(volume) if backward else None

    def timed(function: Callable[..., Tensor], last: bool) -> partial[Any]:
        layout = torch.channels_last_3d if last else torch.contiguous_format
        laid_out = volume.contiguous(memory_format=layout).detach().requires_grad_(backward)
        incoming = None if grad is None else grad.contiguous(memory_format=layout)
        return bound(incoming, function, (laid_out, grid, mode, padding))

    peers = {
        "PyTorch": lambda: Peer(timed(_pytorch, False)),
        "PyTorch NDHWC": lambda: Peer(timed(_pytorch, True)),
    }
    ours = timed(bevops.grid_sample, channels_last)
    return Contest(ours, peers, tolerance=feature_tolerance(dtype, False))


def listed(setting: Setting) -> Iterator[Case]:
    shape = (setting.batch, 32, 16, 200, 200)
    for backward in (False, True):
        for last in (False, True):
            name = f"3-D occupancy warp{', channels-last' * last}{', with backward' * backward}"
            build = partial(
                contest, setting, shape, shape[2:], backward=backward, channels_last=last
            )
            yield Case(OPERATOR, name, build, 2 if setting.on_gpu else 10)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    batch, channels = pick(rng, 1, 1, 2), pick(rng, 1, 3, 8, 20, 64, 130)

    def sides() -> tuple[int, ...]:
        side = log_uniform(rng, 4, (1e7 / (batch * channels + 4)) ** (1 / 3))
        return log_uniform(rng, 2, side), side, side

    shape, size = (batch, channels, *sides()), sides()
    options: dict[str, Any] = {
        "backward": pick(rng, False, True),
        "smooth": pick(rng, False, True),
        "channels_last": pick(rng, False, True),
        "mode": pick(rng, "bilinear", "bilinear", "nearest"),
        "padding": pick(rng, *PADDINGS),
        "dtype": pick_feature_type(rng),
    }
    name = f"3-D {list(shape)} at {list(size)}, {in_words(options)}"
    return Case(OPERATOR, name, partial(contest, setting, shape, size, **options))


def smallest() -> dict[str, tuple[Any, ...]]:
    return {}  # that of images stands for it


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def warp(n: int) -> Contest:
        return contest(setting, (1, 32, 8 * n, 100, 100), (8 * n, 100, 100))

    return {"grid_sample, [1,32,8,100,100]": warp}
