import numpy as np

from tests.support.arrays import ones

_SCENE = {"points": ones(5, 3), "features": ones(5, 2), "boxes": ones(4, 7)}
GOOD = {
    "roi_point_pool": _SCENE | {"count": 3},
    "roi_voxel_pool": _SCENE | {"shape": 2},
    "roi_voxel_pool_backward": _SCENE | {"grad": ones(4, 2, 2, 2, 2), "shape": 2},
}

_BAD_SCENES = [
    ({"points": ones(5, 2)}, "points must have at least 3 columns, got 2"),
    ({"features": ones(6, 2)}, r"features must .* P = 5 as in points, got \[6,2\]"),
    ({"features": ones(1, 5, 2)}, r"features must have shape \[P,C\], got \[1,5,2\]"),
    ({"boxes": ones(4, 5)}, r"boxes must have shape \[T,7\], got \[4,5\]"),
    ({"format": "xyxy"}, "format must be one of xyzxyzr, xyzwhdr, got 'xyxy'"),
    ({"origin": "top"}, "origin must be one of center, bottom, got 'top'"),
]
VALUE_ERRORS = {
    "roi_point_pool": [*_BAD_SCENES, ({"count": -1}, "count must be at least 0, got -1")],
    "roi_voxel_pool": [
        *_BAD_SCENES,
        ({"shape": (2, 0, 2)}, "shape.* must be at least 1, got 0"),
        ({"shape": (2, 2)}, "shape must .*3.*, got"),
        ({"shape": 2000}, "shape must have at most 2147483647 cells"),
        ({"reduce": "min"}, "reduce must be one of max, sum, mean, got 'min'"),
        ({"max_points": -1}, "max_points must be at least 0, got -1"),
    ],
    "roi_voxel_pool_backward": [({"shape": 3}, "grad must have shape")],
}

TYPE_ERRORS = {
    "roi_point_pool": [
        ({"features": ones(5, 2, dtype=np.int32)}, "features must be float32 or .*, got int32"),
        ({"count": None}, "count must be .*, got None"),
    ],
    "roi_voxel_pool": [({"shape": 1.5}, "shape.* must be .*, got .*1.5")],
}

TOO_LARGE = {"roi_point_pool": {"count": 10**13}}
