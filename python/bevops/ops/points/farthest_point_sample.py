"""Farthest-point sampling."""

import re
from typing import Any

from bevops._arrays import Array, Metadata
from bevops._call import as_outputs, call
from bevops.ops._batch import as_batch, only_item

__all__ = ["farthest_point_sample"]

_NAME = "farthest_point_sample"


def farthest_point_sample(
    points: Array,
    count: int,
    *,
    ptr: "Metadata | None" = None,
    start: int = 0,
    counts: "Metadata | None" = None,
    starts: "Metadata | None" = None,
    out: Array | None = None,
) -> Array:
    """Picks well-spread points, each the farthest from those picked before it.

    Ties go to the lower index. Each scene, or point cloud of a batch, is sampled by itself.

    Args:
        points: `[N,D]`, or `[B,N,D]` for B scenes of one size.
        count: How many to pick in each scene. Once every distinct point is picked, the scene's
            first point repeats.
        ptr: Offsets `[B+1]` that divide `[N,D]` into scenes: scene i is rows `ptr[i]:ptr[i+1]`.
        start: The first pick, counted from the start of its scene.
        counts: `[B]`: a count for each scene, at most `count`. The rest of its row is -1.
        starts: `[B]`: a first pick for each scene, in place of `start`.
        out: An array to fill in place of a new one.

    Returns:
        int64 indices along N: `[count]` for `[N,D]` without `ptr`, and otherwise `[B,count]`.

    Example:
        >>> line = np.float32([[0], [1], [2], [4], [10]])
        >>> bevops.farthest_point_sample(line, 3).tolist()
        [0, 4, 3]
    """
    rank = getattr(points, "ndim", 3)
    if rank not in (2, 3):
        raise ValueError(
            f"{_NAME}: points must have shape [N,D] or [B,N,D], got {list(points.shape)}"
        )
    batch = as_batch(_NAME, "points", points) if rank == 2 else points
    arguments = batch, ptr, counts, starts, count, start
    if rank == 3 or ptr is not None:
        result: Array = call(_NAME, *arguments, out=out)
        return result
    picks: Array = _of_one_scene(arguments, out)
    return picks


def _of_one_scene(arguments: tuple[Any, ...], out: Any) -> Any:
    if out is None:
        return only_item(_NAME, call(_NAME, *arguments))
    (out,) = as_outputs(_NAME, out, 1)
    try:
        call(_NAME, *arguments, out=as_batch(_NAME, "out", out))
    except ValueError as error:
        if not str(error).startswith(f"{_NAME}: out must"):
            raise
        # The caller's shape and strides have no batch axis.
        raise ValueError(re.sub(r"\[-?\d+,?", "[", str(error))) from None
    return out
