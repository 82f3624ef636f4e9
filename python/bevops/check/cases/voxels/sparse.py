from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw


def _sites(draw: Draw, n: int, sizes: tuple[int, ...] = (4, 5, 6)) -> Arrays:
    """About a third of the sites are taken, and some of them twice."""
    scenes = 1 + 3 * n // int(np.prod(sizes))
    return [np.stack([draw.integers(0, size, n) for size in (scenes, *sizes)], 1)]


def _distinct_sites(draw: Draw, n: int, sizes: tuple[int, ...] = (4, 5, 6)) -> Arrays:
    """About a third of the sites are taken, and a quarter of the rows are spare."""
    grid = (1 + 3 * n // int(np.prod(sizes)), *sizes)
    taken = np.argsort(draw.uniform(int(np.prod(grid))))[:n]
    return [np.where(draw.uniform(n, 1) < 0.25, -1, np.stack(np.unravel_index(taken, grid), 1))]


def _table(draw: Draw, rows: int, columns: int, named_rows: int) -> NDArray[Any]:
    return draw.integers(-1 - named_rows, named_rows, rows, columns).clip(min=-1)


def _layer(
    draw: Draw, n: int, channels: tuple[int, int] = (5, 7), repeats: int = 1, named: int = 0
) -> Arrays:
    features, weight = draw.normal(n, channels[0]), draw.normal(channels[1], 2, 3, channels[0])
    return [
        features,
        weight / 4,
        _table(draw, n, 6 * repeats, named or n),
        draw.normal(channels[1]),
    ]


def _pool(draw: Draw, n: int) -> Arrays:
    # Distinct in every type while there are few, so that a small step moves no maximum.
    values = np.argsort(draw.uniform(n, 5), 0).astype(np.float32) % 256 / 16 - 2
    return [values, _table(draw, 2 * n, 8, n)]


_SITES = OperatorCase("sparse_neighbors", _sites, {"shape": (4, 5, 6), "kernel_size": 3})
_STRIDED = {"shape": (4, 5, 6), "kernel_size": (2, 3, 3), "stride": 2, "padding": (0, 1, 1)}
_PADDED = OperatorCase(
    "sparse_neighbors_padded", _distinct_sites, {**_STRIDED, "kind": "regular", "max_rows": 70}
)
_CONV = OperatorCase(
    "sparse_conv", _layer, features=(0, 1, 3), differentiable=(0, 1, 3), narrowed_by_autocast=(0,)
)
_POOL = OperatorCase("sparse_pool", _pool, features=(0,), differentiable=(0,))

CASES = {
    "sparse_neighbors": _SITES,
    "sparse_neighbors regular": replace(
        _SITES, options={**_STRIDED, "kind": "regular"}, fixed_size=False
    ),
    "sparse_neighbors transposed, 2-D": replace(
        _SITES,
        make=partial(_sites, sizes=(9, 7)),
        options={"shape": (9, 7), "kernel_size": 3, "stride": 3, "kind": "transposed"},
        fixed_size=False,
        only_other_kernels=True,
    ),
    "sparse_neighbors_padded": _PADDED,
    "sparse_neighbors_padded submanifold": other_kernels(_PADDED, _SITES.options),
    "sparse_neighbors_padded transposed, 2-D": other_kernels(
        _PADDED,
        {"shape": (9, 7), "kernel_size": 3, "stride": 3, "kind": "transposed", "max_rows": 15_000},
        sizes=(9, 7),
    ),
    "sparse_conv": _CONV,
    "sparse_conv wide, repeats": replace(
        other_kernels(_CONV, channels=(70, 67), repeats=2), large_size=600
    ),
    "sparse_conv inverse": replace(
        other_kernels(_CONV, {"inverse_rows": 300}, named=300), large_size=600
    ),
    "sparse_pool": _POOL,
    "sparse_pool mean": other_kernels(_POOL, {"reduce": "mean"}),
}
