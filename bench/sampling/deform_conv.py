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

OPERATOR = "deform_conv2d"


def _groups(image: Tensor, offset: Tensor, weight: Tensor) -> tuple[int, int]:
    """Those of the weights, and those of the offsets."""
    return image.shape[1] // weight.shape[1], offset.shape[1] // (2 * weight[0, 0].numel())


def _bevops(
    image: Tensor, offset: Tensor, weight: Tensor, mask: Tensor | None, stride: int, padding: int
) -> Tensor:
    return bevops.deform_conv2d(image, offset, weight, None, stride, padding, mask=mask)


def _torchvision(
    image: Tensor, offset: Tensor, weight: Tensor, mask: Tensor | None, stride: int, padding: int
) -> Any:
    from torchvision.ops import deform_conv2d

    # It needs one type for all, and half types cannot address a large image.
    wide = partial(Tensor.to, dtype=offset.dtype)
    mask = None if mask is None else wide(mask)
    return deform_conv2d(wide(image), offset, wide(weight), None, stride, padding, mask=mask)


def _mmcv(
    image: Tensor, offset: Tensor, weight: Tensor, mask: Tensor | None, stride: int, padding: int
) -> Any:
    from mmcv.ops import deform_conv2d, modulated_deform_conv2d

    options = stride, padding, 1, *_groups(image, offset, weight)
    if mask is None:
        return deform_conv2d(image, offset, weight, *options)
    return modulated_deform_conv2d(image, offset, mask, weight, None, *options)


def _onnx_runtime(
    image: Tensor, offset: Tensor, weight: Tensor, mask: Tensor | None, stride: int, padding: int
) -> Peer:
    inputs = {"x": image, "weight": weight, "offset": offset, "bias": None, "mask": mask}
    group, offset_group = _groups(image, offset, weight)
    steps = {"strides": [stride] * 2, "pads": [padding] * 4}
    return onnx_runtime(
        "DeformConv", 19, inputs, ("weight",), group=group, offset_group=offset_group, **steps
    )


def _openvino(
    image: Tensor, offset: Tensor, weight: Tensor, mask: Tensor | None, stride: int, padding: int
) -> Peer:
    group, offset_group = _groups(image, offset, weight)

    def make_node(ops: Any, image: Any, offset: Any, mask: Any = None) -> Any:
        return ops.deformable_convolution(
            *(image, offset, ops.constant(weight.numpy())),
            *([stride] * 2, [padding] * 2, [padding] * 2, [1, 1], mask),
            group=group,
            deformable_group=offset_group,
            bilinear_interpolation_pad=True,
        )

    return openvino(make_node, image, offset, *([] if mask is None else [mask]))


def contest(
    setting: Setting,
    shape: tuple[int, ...],
    outputs: int,
    *,
    backward: bool = False,
    masked: bool = True,
    kernel: int = 3,
    stride: int = 1,
    groups: int = 1,
    offset_groups: int = 1,
    channels_last: bool = False,
    dtype: torch.dtype = torch.float32,
) -> Contest:
    normal = partial(torch.randn, dtype=dtype, device=setting.device)
    size, taps = [(side - 1) // stride + 1 for side in shape[2:]], offset_groups * kernel**2
    image, weight = normal(shape), normal(outputs, shape[1] // groups, kernel, kernel)
    offset = 2 * normal(shape[0], 2 * taps, *size, dtype=torch.promote_types(dtype, torch.float32))
    mask = normal(shape[0], taps, *size).sigmoid() if masked else None
    grad = normal(shape[0], outputs, *size) if backward else None
    rest = [t if t is None else t.requires_grad_(backward) for t in (offset, weight, mask)]

    def timed(function: Callable[..., Tensor], last: bool = False) -> partial[Any]:
        layout = torch.channels_last if last else torch.contiguous_format
        laid_out = image.contiguous(memory_format=layout).detach().requires_grad_(backward)
        incoming = None if grad is None else grad.contiguous(memory_format=layout)
        return bound(incoming, function, (laid_out, *rest, stride, kernel // 2))

    peers: dict[str, Callable[[], Peer]] = {
        "torchvision": lambda: Peer(timed(_torchvision)),
        "mmcv": lambda: Peer(timed(_mmcv)),
    }
    if not (setting.on_gpu or backward) and dtype == torch.float32:
        given = image, offset, weight, mask, stride, kernel // 2
        peers["OpenVINO"] = partial(_openvino, *given)
        peers["ONNX Runtime"] = partial(_onnx_runtime, *given)
    return Contest(timed(_bevops, channels_last), peers, tolerance=feature_tolerance(dtype, False))


def listed(setting: Setting) -> Iterator[Case]:
    n = setting.batch
    workloads = [
        ("ResNet stage, [6,256,58,100]", (6 * n, 256, 58, 100), 1.2),
        ("[1,64,128,128]", (n, 64, 128, 128), 1.5),
    ]
    for name, shape, target in workloads:
        build = partial(partial, contest, setting, shape, shape[1])
        forward, training = (2, 2) if setting.on_gpu else (target, 15)
        yield Case(OPERATOR, name, build(), forward)
        yield Case(OPERATOR, f"{name}, channels-last", build(channels_last=True), forward)
        yield Case(OPERATOR, f"{name}, with backward", build(backward=True), training, {"mmcv": 2})
        if setting.on_gpu:
            yield Case(OPERATOR, f"{name}, float16", build(dtype=torch.float16), 2)


def drawn(rng: np.random.Generator, setting: Setting) -> Case:
    groups, offset_groups = pick(rng, 1, 1, 1, 2, 8), pick(rng, 1, 1, 2, 4)
    channels = max(groups, offset_groups) * pick(rng, 1, 3, 8, 20, 64)
    batch, outputs = pick(rng, 1, 1, 2, 6), groups * pick(rng, 1, 8, 20, 64)
    side = log_uniform(rng, 4, (1e6 / (batch * channels + 8)) ** 0.5)
    shape = (batch, channels, log_uniform(rng, side / 2, side), side)
    options: dict[str, Any] = {
        "backward": pick(rng, False, True),
        "masked": pick(rng, False, True),
        "kernel": pick(rng, 1, 3, 3, 3, 5),
        "stride": pick(rng, 1, 1, 2),
        "groups": groups,
        "offset_groups": offset_groups,
        "channels_last": pick(rng, False, True),
        "dtype": pick_feature_type(rng),
    }
    name = f"{list(shape)} to {outputs}, {in_words(options)}"
    return Case(OPERATOR, name, partial(contest, setting, shape, outputs, **options))


def smallest() -> dict[str, tuple[Any, ...]]:
    return {OPERATOR: (torch.ones(1, 1, 1, 1), torch.zeros(1, 2, 1, 1), torch.ones(1, 1, 1, 1))}


def growing(setting: Setting) -> dict[str, Callable[[int], Contest]]:
    def layer(backward: bool, n: int) -> Contest:
        return contest(setting, (1, 64, *[round(128 * n**0.5)] * 2), 64, backward=backward)

    return {
        f"{OPERATOR}, [1,64,128,128]{', with backward' * backward}": partial(layer, backward)
        for backward in (False, True)
    }
