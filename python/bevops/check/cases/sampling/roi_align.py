from dataclasses import replace
from functools import partial

import numpy as np

from bevops.check.cases.case import OperatorCase, other_kernels
from bevops.check.cases.draw import Arrays, Draw
from bevops.check.cases.sampling.common import with_channels_last


def _regions(
    draw: Draw,
    n: int,
    rotated: bool,
    shape: tuple[int, ...] = (2, 3, 4, 7),
    widest: int = 6,
    channels_last: bool = False,
) -> Arrays:
    # A box that is mostly outside the image still gives a mean worth comparing.
    image = draw.normal(*shape) * max(1, widest // shape[3])
    centres, sizes = draw.locations(-1, shape[3], n, 2), draw.locations(0, widest, n, 2)
    corners = [centres - sizes / 2, centres + sizes / 2]
    columns = [centres, sizes, 7 * draw.uniform(n)] if rotated else corners
    boxes = np.column_stack([draw.integers(0, shape[0], n).astype(np.float32), *columns])
    return [with_channels_last(image) if channels_last else image, boxes]


def _cases(name: str, rotated: bool) -> dict[str, OperatorCase]:
    plain = OperatorCase(
        name,
        partial(_regions, rotated=rotated),
        {"output_size": (2, 3), "aligned": True},
        features=(0,),
        differentiable=(0,),
        twice_differentiable=True,
        large_size=300,
    )
    fixed = {"output_size": 3, "spatial_scale": 0.5, "sampling_ratio": 2}
    return {
        name: plain,
        f"{name} packed, batch 1": replace(
            other_kernels(plain, fixed, shape=(1, 136, 12, 14), widest=20, channels_last=True),
            large_size=100,
        ),
        f"{name} huge boxes": replace(
            other_kernels(plain, {"output_size": (1, 2)}, shape=(2, 35, 5, 6), widest=80),
            large_size=30,
        ),
    }


CASES = _cases("roi_align", False) | _cases("roi_align_rotated", True)
