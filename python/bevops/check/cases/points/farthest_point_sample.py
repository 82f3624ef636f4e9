from dataclasses import replace
from functools import partial

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _clouds(draw: Draw, n: int, batch: int = 2, dimensions: int = 3) -> Arrays:
    return [draw.sixteenths(0, 40, batch, n, dimensions)]


_FARTHEST = OperatorCase("farthest_point_sample", _clouds, {"count": 7}, features=(0,))

CASES = {
    "farthest_point_sample": _FARTHEST,
    "farthest_point_sample 5-D, batch 1": replace(
        _FARTHEST,
        make=partial(_clouds, batch=1, dimensions=5),
        options={"count": 50},
        large_size=40_000,
        only_other_kernels=True,
    ),
}
