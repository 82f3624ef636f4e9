from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw


def _token_inputs(draw: Draw, n: int, batch: int = 2, channels: int = 6) -> Arrays:
    sizes = ((n, 4), (2 * n, 3), (2 * n, 3))
    return [draw.normal(batch, length, heads, channels) for length, heads in sizes]


_LAYOUT = OperatorCase(
    "la_preprocess",
    _token_inputs,
    {"align_len": 4},
    features=(0, 1, 2),
    differentiable=(0, 1, 2),
    takes_float64=False,
    large_size=701,
)

CASES = {
    "la_preprocess": _LAYOUT,
    "la_preprocess packed, batch 1": other_kernels(
        _LAYOUT, {"align_len": 16}, batch=1, channels=16
    ),
}
