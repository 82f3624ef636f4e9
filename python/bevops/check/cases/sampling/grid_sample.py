from dataclasses import replace
from functools import partial

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw
from bevops.check.cases.sampling.common import with_channels_last


def _sampling_inputs(
    draw: Draw, n: int, shape: tuple[int, ...] = (2, 3, 4, 6), channels_last: bool = False
) -> Arrays:
    image, axes = draw.normal(*shape), len(shape) - 2
    grid = draw.locations(-1.2, 1.2, shape[0], n, *(3, 2)[: axes - 1], axes)
    return [with_channels_last(image) if channels_last else image, grid]


_SAMPLING = OperatorCase(
    "grid_sample", _sampling_inputs, features=(0,), differentiable=(0, 1), twice_differentiable=True
)

CASES = {
    "grid_sample": _SAMPLING,
    "grid_sample channels-last": replace(
        _SAMPLING,
        make=partial(_sampling_inputs, channels_last=True),
        options={"mode": "bicubic", "padding_mode": "border"},
    ),
    "grid_sample packed, batch 1": other_kernels(
        _SAMPLING, shape=(1, 16, 20, 30), channels_last=True
    ),
    "grid_sample nearest": other_kernels(
        _SAMPLING, {"mode": "nearest", "padding_mode": "reflection"}, shape=(2, 2, 20, 30)
    ),
    "grid_sample 3-D": replace(_SAMPLING, make=partial(_sampling_inputs, shape=(2, 2, 3, 2, 4))),
    "grid_sample 3-D packed, batch 1": replace(
        other_kernels(
            _SAMPLING, {"padding_mode": "border"}, shape=(1, 16, 5, 6, 7), channels_last=True
        ),
        large_size=700,
    ),
    "grid_sample 3-D nearest": other_kernels(
        _SAMPLING, {"mode": "nearest", "padding_mode": "reflection"}, shape=(2, 2, 5, 6, 7)
    ),
}
