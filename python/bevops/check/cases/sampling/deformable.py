from collections.abc import Callable
from functools import partial

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw
from bevops.check.cases.sampling.common import attention_inputs, pyramid


def _aggregation_inputs(draw: Draw, n: int, batch: int = 2, channels: int = 15) -> Arrays:
    keys, levels = pyramid([[(3, 4), (1, 1)], [(2, 3), (2, 1)]])
    return [
        draw.normal(batch, keys, channels),
        *levels,
        draw.locations(-0.2, 1.2, batch, n, 3, 2, 2),
        draw.normal(batch, n, 3, 2, 2, 3),
    ]


def _deformable_case(name: str, make: Callable[[Draw, int], Arrays]) -> OperatorCase:
    return OperatorCase(
        name,
        make,
        features=(0, 4),
        differentiable=(0, 3, 4),
        narrowed_by_autocast=(0,),
        large_size=700,
    )


_DEFORMABLE = _deformable_case("ms_deform_attn", partial(attention_inputs, reach=(-0.3, 1.3)))
_AGGREGATION = _deformable_case("deformable_aggregation", _aggregation_inputs)

CASES = {
    "ms_deform_attn": _DEFORMABLE,
    "ms_deform_attn packed, batch 1": other_kernels(
        _DEFORMABLE, batch=1, channels=32, level=(20, 30)
    ),
    "deformable_aggregation": _AGGREGATION,
    "deformable_aggregation packed, batch 1": other_kernels(_AGGREGATION, batch=1, channels=48),
}
