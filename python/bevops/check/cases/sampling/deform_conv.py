from dataclasses import replace

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw
from bevops.check.cases.sampling.common import with_channels_last


def _layer(
    draw: Draw,
    n: int,
    channels: tuple[int, int] = (4, 3),
    groups: tuple[int, int] = (1, 2),  # of weights, and of offsets
    tall: bool = False,
    channels_last: bool = False,
) -> Arrays:
    batch, *size = (1, n, 7) if tall else (n, 2, 3)
    image, taps = draw.normal(batch, channels[0], *size), 9 * groups[1]
    return [
        with_channels_last(image) if channels_last else image,
        draw.locations(-2, 2, batch, 2 * taps, *size),
        draw.normal(channels[1], channels[0] // groups[0], 3, 3) / 4,
        draw.normal(channels[1]),
        draw.uniform(batch, taps, *size),
    ]


def _bare_layer(draw: Draw, n: int) -> Arrays:
    offset = draw.locations(-3, 3, n, 4, 3, 4)
    return [draw.normal(n, 5, 5, 4), offset, draw.normal(2, 5, 1, 2)]


_CONV = OperatorCase(
    "deform_conv2d",
    _layer,
    {"padding": 1},
    keywords=("mask",),
    features=(0, 2, 3, 4),
    differentiable=(0, 1, 2, 3, 4),
    large_size=100,
)

CASES = {
    "deform_conv2d": _CONV,
    "deform_conv2d wide, channels-last": replace(
        other_kernels(_CONV, channels=(72, 67), groups=(1, 1), tall=True, channels_last=True),
        large_size=40,
    ),
    "deform_conv2d groups": replace(
        other_kernels(_CONV, channels=(24, 6), groups=(3, 2), tall=True), large_size=60
    ),
    "deform_conv2d strided, no mask": replace(
        _CONV,
        make=_bare_layer,
        options={"stride": (2, 1), "padding": (0, 1), "dilation": (1, 2)},
        keywords=(),
        features=(0, 2),
        differentiable=(0, 1, 2),
        only_other_kernels=True,
    ),
}
