from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _pyramid(levels: Any) -> tuple[int, Arrays]:
    """The number of keys, and the levels' shapes and starts."""
    shapes = np.array(levels, np.int64)
    sizes = shapes.prod(-1)
    return int(sizes.sum()), [shapes, sizes.cumsum().reshape(sizes.shape) - sizes]


def _attention_inputs(
    draw: Draw,
    n: int,
    reach: tuple[float, float],
    batch: int = 2,
    channels: int = 5,
    level: tuple[int, int] = (3, 4),
) -> Arrays:
    keys, levels = _pyramid([level, (2, 1)])
    samples = (batch, n, 3, 2, 4)
    value = draw.normal(batch, keys, 3, channels)
    return [value, *levels, draw.locations(*reach, *samples, 2), draw.normal(*samples)]


def _aggregation_inputs(draw: Draw, n: int, batch: int = 2, channels: int = 15) -> Arrays:
    keys, levels = _pyramid([[(3, 4), (1, 1)], [(2, 3), (2, 1)]])
    return [
        draw.normal(batch, keys, channels),
        *levels,
        draw.locations(-0.2, 1.2, batch, n, 3, 2, 2),
        draw.normal(batch, n, 3, 2, 2, 3),
    ]


def _pooling_inputs(draw: Draw, n: int, batch: int = 2, channels: int = 5) -> Arrays:
    ranks = [draw.integers(0, batch * limit, 7 * n) for limit in (126, 42, 30)]
    return [draw.uniform(batch, 3, 3, 2, 7), draw.normal(batch, 3, 2, 7, channels), *ranks]


def _crowded_pooling_inputs(draw: Draw, n: int) -> Arrays:
    """Half of the entries share a cell, and a third share a row of features."""
    depth, features, ranks_depth, ranks_feat, ranks_bev = _pooling_inputs(draw, n, 1, 24)
    ranks_bev[::2], ranks_feat[::3] = 11, 5
    return [depth, features, ranks_depth, ranks_feat, np.sort(ranks_bev)]


def _sampling_inputs(
    draw: Draw, n: int, shape: tuple[int, ...] = (2, 3, 4, 6), channels_last: bool = False
) -> Arrays:
    image = draw.normal(*shape)
    if channels_last:
        image = image.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
    return [image, draw.locations(-1.2, 1.2, shape[0], n, 3, 2)]


def _token_inputs(draw: Draw, n: int, batch: int = 2, channels: int = 6) -> Arrays:
    sizes = ((n, 4), (2 * n, 3), (2 * n, 3))
    return [draw.normal(batch, length, heads, channels) for length, heads in sizes]


def _deformable_case(name: str, make: Callable[[Draw, int], Arrays]) -> OperatorCase:
    return OperatorCase(
        name,
        make,
        features=(0, 4),
        differentiable=(0, 3, 4),
        narrowed_by_autocast=(0,),
        large_size=700,
    )


def _other_kernels(case: OperatorCase, options: Any = None, **shapes: Any) -> OperatorCase:
    make = partial(case.make, **shapes)
    return replace(case, make=make, options=options or case.options, only_other_kernels=True)


_SAMPLING = OperatorCase(
    "grid_sample", _sampling_inputs, features=(0,), differentiable=(0, 1), twice_differentiable=True
)
_KERNEL_ATTENTION = OperatorCase(
    "geometric_kernel_attention",
    partial(_attention_inputs, reach=(-1, 4)),
    features=(0, 4),
    differentiable=(0, 4),
    narrowed_by_autocast=(0,),
    twice_differentiable=True,
    large_size=700,
)
_DEFORMABLE = _deformable_case("ms_deform_attn", partial(_attention_inputs, reach=(-0.3, 1.3)))
_AGGREGATION = _deformable_case("deformable_aggregation", _aggregation_inputs)
_POOLING = OperatorCase(
    "bev_pool",
    _pooling_inputs,
    {"shape": (2, 2, 3, 5, 5)},
    features=(0, 1),
    differentiable=(0, 1),
    narrowed_by_autocast=(1,),
    twice_differentiable=True,
)
_LAYOUT = OperatorCase(
    "la_preprocess",
    _token_inputs,
    {"align_len": 4},
    features=(0, 1, 2),
    differentiable=(0, 1, 2),
    takes_float64=False,
    large_size=701,
)

# A packed case's channels fill 16-byte packs. An axis of size 1 may have any stride.
CASES = {
    "grid_sample": _SAMPLING,
    "grid_sample channels-last": replace(
        _SAMPLING,
        make=partial(_sampling_inputs, channels_last=True),
        options={"mode": "bicubic", "padding_mode": "border"},
    ),
    "grid_sample packed, batch 1": _other_kernels(
        _SAMPLING, shape=(1, 16, 20, 30), channels_last=True
    ),
    "grid_sample nearest": _other_kernels(
        _SAMPLING, {"mode": "nearest", "padding_mode": "reflection"}, shape=(2, 2, 20, 30)
    ),
    "geometric_kernel_attention": _KERNEL_ATTENTION,
    "geometric_kernel_attention packed": _other_kernels(_KERNEL_ATTENTION, channels=16),
    "ms_deform_attn": _DEFORMABLE,
    "ms_deform_attn packed, batch 1": _other_kernels(
        _DEFORMABLE, batch=1, channels=32, level=(20, 30)
    ),
    "deformable_aggregation": _AGGREGATION,
    "deformable_aggregation packed, batch 1": _other_kernels(_AGGREGATION, batch=1, channels=48),
    "bev_pool": _POOLING,
    "bev_pool packed, crowded, sorted": replace(
        _POOLING,
        make=_crowded_pooling_inputs,
        options={"shape": (1, 2, 3, 5, 24), "sorted": True},
        only_other_kernels=True,
    ),
    "la_preprocess": _LAYOUT,
    "la_preprocess packed, batch 1": _other_kernels(
        _LAYOUT, {"align_len": 16}, batch=1, channels=16
    ),
}
