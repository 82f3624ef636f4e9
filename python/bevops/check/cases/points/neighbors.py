from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Arrays, Draw


def _two_clouds(draw: Draw, n: int, dimensions: int = 2) -> Arrays:
    return [draw.sixteenths(0, 40, count, dimensions) for count in (n + 30, n)]


def _two_clouds_in_scenes(draw: Draw, n: int, dimensions: int) -> Arrays:
    return [*_two_clouds(draw, n, dimensions), draw.scenes(n + 30), draw.scenes(n)]


def _one_cloud(draw: Draw, n: int) -> Arrays:
    return [draw.sixteenths(0, 40, n, 2)]


def _search(name: str, make: Callable[[Draw, int], Arrays], **options: Any) -> OperatorCase:
    # CUDA builds a grid above 512 points, and a tree gains a level above 1024.
    features = (0,) if name.endswith("_graph") else (0, 1)
    fixed_size = name.endswith("_padded")
    return OperatorCase(
        name, make, options, features=features, fixed_size=fixed_size, large_size=1100
    )


def _search_in_scenes(name: str, dimensions: int, **options: Any) -> OperatorCase:
    case = _search(name, partial(_two_clouds_in_scenes, dimensions=dimensions), **options)
    return replace(case, keywords=("batch_x", "batch_y"), only_other_kernels=True)


CASES = {
    "radius": _search("radius", _two_clouds, r=0.5),
    "radius nearest, scenes": _search_in_scenes(
        "radius", 5, r=1.25, max_num_neighbors=5, keep="nearest"
    ),
    "radius_padded": _search("radius_padded", _two_clouds, r=0.5, max_num_neighbors=3),
    "radius_padded nearest, scenes": _search_in_scenes(
        "radius_padded", 3, r=0.75, max_num_neighbors=6, keep="nearest"
    ),
    "radius_graph": _search("radius_graph", _one_cloud, r=0.75, max_num_neighbors=4),
    "knn": _search("knn", _two_clouds, k=3),
    "knn many neighbours, scenes": _search_in_scenes("knn", 3, k=40),
    "knn many dimensions, scenes": _search_in_scenes("knn", 19, k=5),
    "knn_padded": _search("knn_padded", _two_clouds, k=3),
    "knn_padded many neighbours, scenes": _search_in_scenes("knn_padded", 3, k=40),
    "knn_padded many dimensions, scenes": _search_in_scenes("knn_padded", 19, k=17),
    "knn_graph": _search("knn_graph", _one_cloud, k=3),
}
