from dataclasses import replace

import numpy as np

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _pooling_inputs(draw: Draw, n: int, batch: int = 2, channels: int = 5) -> Arrays:
    ranks = [draw.integers(0, batch * limit, 7 * n) for limit in (126, 42, 30)]
    return [draw.uniform(batch, 3, 3, 2, 7), draw.normal(batch, 3, 2, 7, channels), *ranks]


def _crowded_pooling_inputs(draw: Draw, n: int) -> Arrays:
    """Half of the entries share a cell, and a third share a row of features."""
    depth, features, ranks_depth, ranks_feat, ranks_bev = _pooling_inputs(draw, n, 1, 24)
    ranks_bev[::2], ranks_feat[::3] = 11, 5
    return [depth, features, ranks_depth, ranks_feat, np.sort(ranks_bev)]


_POOLING = OperatorCase(
    "bev_pool",
    _pooling_inputs,
    {"shape": (2, 2, 3, 5, 5)},
    features=(0, 1),
    differentiable=(0, 1),
    narrowed_by_autocast=(1,),
    twice_differentiable=True,
)

CASES = {
    "bev_pool": _POOLING,
    "bev_pool packed, crowded, sorted": replace(
        _POOLING,
        make=_crowded_pooling_inputs,
        options={"shape": (1, 2, 3, 5, 24), "sorted": True},
        large_size=3000,
        only_other_kernels=True,
    ),
}
