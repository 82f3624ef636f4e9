from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bench.case import Case, Contest, Peer, Setting, eager_and_compiled, log_uniform, pick
from bench.sampling._runtimes import onnx_runtime, openvino

MODES = ("bilinear", "nearest", "bicubic")
PADDINGS = ("zeros", "border", "reflection")


def _grid(batch: int, size: tuple[int, ...], smooth: bool) -> Tensor:
    if not smooth:
        return 2.2 * torch.rand(batch, *size, 2) - 1.1
    warps = torch.eye(2, 3) + 0.1 * torch.randn(batch, 2, 3)
    return functional.affine_grid(warps, [batch, 1, *size], align_corners=False)


def _onnx_runtime(image: Tensor, grid: Tensor, mode: str, padding: str) -> Peer:
    inputs: dict[str, Tensor | None] = {"x": image, "grid": grid}
    return onnx_runtime("GridSample", 16, inputs, mode=mode, padding_mode=padding)


def _openvino(image: Tensor, grid: Tensor, mode: str, padding: str) -> Peer:
    options = {"mode": mode, "padding_mode": padding, "align_corners": False}
    return openvino(lambda ops, *inputs: ops.grid_sample(*inputs, options), image, grid)


def _pytorch(grad: Tensor | None, image: Tensor, grid: Tensor, mode: str, padding: str) -> Any:
    # PyTorch needs one type for both, and a half grid cannot address a large image.
    image = image.to(grid.dtype)
    options = (MODES.index(mode), PADDINGS.index(padding), False)
    if grad is None:
        return torch.grid_sampler_2d(image, grid, *options)
    return torch.ops.aten.grid_sampler_2d_backward(
        grad.to(grid.dtype), image, grid, *options, [True, True]
    )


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
    formats = {"PyTorch": torch.contiguous_format, "PyTorch NHWC": torch.channels_last}
    image = torch.randn(shape, dtype=dtype, device=setting.device)
    grid = _grid(shape[0], size, smooth).to(
        setting.device, torch.promote_types(dtype, torch.float32)
    )
    grad = torch.randn(*shape[:2], *size, dtype=dtype, device=setting.device) if backward else None

    def arguments(layout: torch.memory_format) -> tuple[Any, ...]:
        laid_out = [
            None if t is None else t.contiguous(memory_format=layout) for t in (grad, image)
        ]
        return (*laid_out, grid, mode, padding)

    def pytorch(layout: torch.memory_format) -> Peer:
        return Peer(partial(_pytorch, *arguments(layout)))

    peers: dict[str, Callable[[], Peer]] = {
        name: partial(pytorch, layout) for name, layout in formats.items()
    }
    if setting.on_gpu:
        peers |= eager_and_compiled("PyTorch", _pytorch, *arguments(torch.contiguous_format))
    elif not backward and dtype == torch.float32:
        peers["OpenVINO"] = partial(_openvino, image, grid, mode, padding)
        # ONNX Runtime pads bicubic samples by another rule.
        if mode != "bicubic" or padding == "zeros":
            peers["ONNX Runtime"] = partial(_onnx_runtime, image, grid, mode, padding)

    given = arguments(torch.channels_last if channels_last else torch.contiguous_format)
    ours = (
        partial(bevops.grid_sample_backward, *given)
        if backward
        else partial(bevops.grid_sample, *given[1:])
    )
    return Contest(ours, peers, tolerance=1e-2 if dtype.itemsize == 2 else 1e-3)


def _operator(backward: bool) -> str:
    return "grid_sample_backward" if backward else "grid_sample"


def listed(setting: Setting) -> Iterator[Case]:
    n = setting.batch
    workloads: dict[str, partial[Contest]] = {
        "BEVDet stereo": partial(contest, setting, (6 * n, 4, 64, 176), (5632, 176)),
        "[48,32,58,100] at 2500 x 8 random": partial(
            contest, setting, (48 * n, 32, 58, 100), (2500, 8), smooth=False
        ),
        "BEV warp": partial(contest, setting, (n, 256, 200, 200), (200, 200)),
        "BEV warp, channels-last": partial(
            contest, setting, (n, 256, 200, 200), (200, 200), channels_last=True
        ),
    }
    if setting.on_gpu:
        workloads |= {
            f"{name}, float16": partial(build, dtype=torch.float16)
            for name, build in workloads.items()
        }
    for backward, target in ((False, 2.5), (True, 3.0)):
        for name, build in workloads.items():
            yield Case(
                _operator(backward),
                name,
                partial(build, backward=backward),
                2 if setting.on_gpu else target,
            )


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    batch, channels = pick(rng, 1, 1, 2, 6), pick(rng, 1, 3, 8, 20, 64, 130)
    most = 3e7 / (batch * channels + 4)

    def sides() -> tuple[int, int]:
        side = log_uniform(rng, 4, most**0.5)
        return log_uniform(rng, side / 2, side), side

    shape, size = (batch, channels, *sides()), sides()
    options: dict[str, Any] = {
        "backward": pick(rng, False, True),
        "smooth": pick(rng, False, True),
        "channels_last": pick(rng, False, True),
        "mode": pick(rng, "bilinear", *MODES),
        "padding": pick(rng, *PADDINGS),
        "dtype": pick(rng, *[torch.float32] * 3, torch.float64, torch.float16, torch.bfloat16),
    }
    words = [
        key if value is True else str(value)
        for key, value in options.items()
        if value and key != "backward"
    ]
    name = f"{list(shape)} at {list(size)}, {', '.join(words)}"
    return Case(
        _operator(options["backward"]), name, partial(contest, setting, shape, size, **options)
    )


def smallest() -> dict[str, tuple[Any, ...]]:
    return {"grid_sample": (torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 2))}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def warp(channels: int, side: int, backward: bool, n: int) -> Contest:
        shape = (1, channels, *[round(side * n**0.5)] * 2)
        return contest(setting, shape, shape[2:], backward=backward)

    return {
        f"grid_sample{'_backward' * backward}, [1,{channels},{side},{side}]": partial(
            warp, channels, side, backward
        )
        for backward in (False, True)
        for channels, side in ((256, 200), (3, 1000))
    }
