from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bevops
import numpy as np
import torch
from torch import Tensor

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
from bench.sampling._runtimes import onnx_runtime, openvino

SCALE = 0.25  # a feature pyramid's finest level


def _boxes(shape: tuple[int, ...], count: int, rotated: bool) -> Tensor:
    """In the picture's coordinates. On the features they are 4 to 64 pixels wide, and inside."""
    extent = torch.tensor([shape[3], shape[2]])
    sizes = (4 * 11 ** torch.rand(count, 1) * 2 ** (torch.rand(count, 2) / 2)).minimum(extent)
    corners = torch.rand(count, 2) * (extent - sizes)
    columns = [corners + sizes / 2, sizes] if rotated else [corners, corners + sizes]
    angles = [torch.pi * (torch.rand(count, 1) - 0.5)] * rotated
    images = torch.randint(shape[0], (count, 1)).sort(0).values
    return torch.cat([images, *(each / SCALE for each in columns), *angles], 1)


def _torchvision(image: Tensor, boxes: Tensor, *options: Any) -> Any:
    from torchvision.ops import roi_align

    # It needs one type for both.
    return roi_align(image.to(boxes.dtype), boxes, *options)


def _mmcv(image: Tensor, boxes: Tensor, bins: int, scale: float, ratio: int, aligned: bool) -> Any:
    from mmcv.ops import roi_align, roi_align_rotated

    given = image.to(boxes.dtype), boxes, bins, scale, ratio
    if boxes.shape[1] == 6:
        return roi_align_rotated(*given, aligned, True)
    return roi_align(*given, "avg", aligned)


def _onnx_runtime(image: Tensor, boxes: Tensor, bins: int, ratio: int) -> Peer:
    inputs: dict[str, Tensor | None] = {"x": image, "boxes": boxes[:, 1:], "n": boxes[:, 0].long()}
    options: dict[str, Any] = {"output_height": bins, "output_width": bins, "sampling_ratio": ratio}
    return onnx_runtime("RoiAlign", 16, inputs, spatial_scale=SCALE, **options)


def _openvino(image: Tensor, boxes: Tensor, bins: int, ratio: int) -> Peer:
    def make_node(ops: Any, *inputs: Any) -> Any:
        return ops.roi_align(*inputs, bins, bins, ratio, SCALE, "avg", "half_pixel_for_nn")

    return openvino(make_node, image, boxes[:, 1:], boxes[:, 0].int())


def _operator(rotated: bool) -> str:
    return "roi_align_rotated" if rotated else "roi_align"


def contest(
    setting: Setting,
    shape: tuple[int, ...],
    count: int,
    *,
    rotated: bool = False,
    backward: bool = False,
    bins: int = 7,
    ratio: int = 0,
    channels_last: bool = False,
    dtype: torch.dtype = torch.float32,
) -> Contest:
    image = torch.randn(shape, dtype=dtype, device=setting.device)
    boxes = _boxes(shape, count, rotated).to(
        image.device, torch.promote_types(dtype, torch.float32)
    )
    grad = torch.randn(count, shape[1], bins, bins).to(image) if backward else None

    def timed(function: Callable[..., Tensor], last: bool = False) -> partial[Any]:
        layout = torch.channels_last if last else torch.contiguous_format
        laid_out = image.contiguous(memory_format=layout).detach().requires_grad_(backward)
        incoming = None if grad is None else grad.contiguous(memory_format=layout)
        return bound(incoming, function, (laid_out, boxes, bins, SCALE, ratio, True))

    peers: dict[str, Callable[[], Peer]] = {"mmcv": lambda: Peer(timed(_mmcv))}
    if not rotated:
        peers["torchvision"] = lambda: Peer(timed(_torchvision))
    # OpenVINO's rotated form takes over a minute for each call of the listed size.
    if not (setting.on_gpu or backward or rotated) and dtype == torch.float32:
        peers["OpenVINO"] = partial(_openvino, image, boxes, bins, ratio)
        peers["ONNX Runtime"] = partial(_onnx_runtime, image, boxes, bins, ratio)
    ours = timed(getattr(bevops, _operator(rotated)), channels_last)
    return Contest(ours, peers, tolerance=feature_tolerance(dtype, False))


def listed(setting: Setting) -> Iterator[Case]:
    n = setting.batch
    variants: dict[str, dict[str, Any]] = {
        "": {},
        ", 2 x 2 samples": {"ratio": 2},
        ", channels-last": {"channels_last": True},
        ", with backward": {"backward": True},
        ", 2 x 2 samples, with backward": {"ratio": 2, "backward": True},
    }
    if setting.on_gpu:
        variants[", float16"] = {"dtype": torch.float16}
    for rotated in (False, True):
        build = partial(partial, contest, setting, (n, 256, 200, 336), 1000 * n, rotated=rotated)
        for words, options in variants.items():
            name = f"1000 boxes on [1,256,200,336]{words}"
            own = {} if setting.on_gpu else {"torchvision": 15.0}
            yield Case(_operator(rotated), name, build(**options), 2, own)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    batch, channels = pick(rng, 1, 1, 2, 6), pick(rng, 1, 3, 8, 20, 64, 130, 256)
    side = log_uniform(rng, 8, min(1000, (2e7 / (batch * channels)) ** 0.5))
    shape, count = (
        (batch, channels, log_uniform(rng, side / 2, side), side),
        log_uniform(rng, 1, 1000),
    )
    rotated = pick(rng, False, True)
    options: dict[str, Any] = {
        "backward": pick(rng, False, True),
        "bins": pick(rng, 1, 3, 7, 7, 14),
        "ratio": pick(rng, 0, 0, 1, 2, 2, 4),
        "channels_last": pick(rng, False, True),
        "dtype": pick_feature_type(rng),
    }
    build = partial(contest, setting, shape, count, rotated=rotated, **options)
    return Case(_operator(rotated), f"{count} boxes on {list(shape)}, {in_words(options)}", build)


def smallest() -> dict[str, tuple[Any, ...]]:
    return {
        _operator(rotated): (torch.ones(1, 1, 1, 1), torch.zeros(1, 5 + rotated), 1)
        for rotated in (False, True)
    }


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def boxes(backward: bool, n: int) -> Contest:
        return contest(setting, (1, 256, 100, 168), 300 * n, backward=backward)

    return {
        f"roi_align, 300 boxes{', with backward' * backward}": partial(boxes, backward)
        for backward in (False, True)
    }
