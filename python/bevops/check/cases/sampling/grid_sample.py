from dataclasses import replace
from functools import partial

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw


def _sampling_inputs(
    draw: Draw, n: int, shape: tuple[int, ...] = (2, 3, 4, 6), channels_last: bool = False
) -> Arrays:
    image = draw.normal(*shape)
    if channels_last:
        image = image.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2)
    return [image, draw.locations(-1.2, 1.2, shape[0], n, 3, 2)]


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
}
