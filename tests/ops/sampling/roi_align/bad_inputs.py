import numpy as np

from tests.support.arrays import ones

_UPRIGHT = {"input": ones(2, 3, 4, 5), "boxes": ones(6, 5), "output_size": 2}
_ROTATED = _UPRIGHT | {"boxes": ones(6, 6)}
GOOD = {
    "roi_align": _UPRIGHT,
    "roi_align_rotated": _ROTATED,
    "roi_align_backward": {"grad": ones(6, 3, 2, 2), **_UPRIGHT},
    "roi_align_rotated_backward": {"grad": ones(6, 3, 2, 2), **_ROTATED},
}

_IMAGE = "boxes must begin with the index of one of the 2 images, got"
VALUE_ERRORS = {
    "roi_align": [
        ({"input": ones(3, 4, 5)}, r"input must have shape \[N,C,H,W\], got \[3,4,5\]"),
        ({"boxes": ones(6, 4)}, r"boxes must have shape \[K,5\], got \[6,4\]"),
        ({"boxes": 2 * ones(6, 5)}, f"{_IMAGE} 2 in row 0"),
        ({"boxes": -ones(6, 5)}, f"{_IMAGE} -1 in row 0"),
        ({"boxes": np.nan * ones(6, 5)}, f"{_IMAGE} -?nan in row 0"),
        ({"boxes": [ones(1, 4)] * 3}, f"{_IMAGE} 2 in row 2"),
        ({"boxes": [ones(4)]}, r"boxes must be .* a list of one \[L,4\] for each .*, got \[4\]"),
        ({"boxes": [ones(1, 4), ones(1, 5)]}, r"boxes must be .*, got \[1, 5\] for image 1"),
        ({"output_size": 0}, "output_size.* must be at least 1, got 0"),
        ({"output_size": (2, 2, 2)}, "output_size must .*2.*, got"),
        ({"spatial_scale": -1.0}, "spatial_scale must be .*, got -1"),
        ({"spatial_scale": np.nan}, "spatial_scale must be .*, got nan"),
        ({"sampling_ratio": 1025}, "sampling_ratio must be .*1024, got 1025"),
    ],
    "roi_align_rotated": [
        ({"boxes": ones(6, 5)}, r"boxes must have shape \[K,6\], got \[6,5\]"),
        ({"boxes": 2 * ones(6, 6)}, f"{_IMAGE} 2 in row 0"),
        ({"boxes": [ones(1, 4)]}, r"boxes must be .* a list of one \[L,5\] for each"),
    ],
    "roi_align_backward": [
        ({"grad": ones(6, 3, 2, 3)}, "grad must have shape"),
        ({"boxes": 2 * ones(6, 5)}, f"{_IMAGE} 2 in row 0"),
    ],
    "roi_align_rotated_backward": [({"grad": ones(5, 3, 2, 2)}, "(grad|boxes) must have shape")],
}

TYPE_ERRORS = {
    "roi_align": [
        ({"boxes": ones(6, 5, dtype=np.int64)}, "boxes must be float32 or .*, got int64"),
        ({"output_size": 2.5}, "output_size.* must be .*, got .*2.5"),
        ({"aligned": "yes"}, "aligned must be True or False, got 'yes'"),
    ],
}

TOO_LARGE = {"roi_align": {"output_size": 10**7}}
