"""Farthest-point sampling."""

from bevops._arrays import Array, Metadata
from bevops._call import call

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
) -> Array:
    """Picks `count` points, each the farthest from those before it, with ties to the lower index.

    Returns int64 indices along N: `[count]` for `points [N,D]`, and `[B,count]` for `[B,N,D]` or
    for `[N,D]` with offsets `ptr [B+1]`. The first pick is `start`, counted within its scene.
    `starts [B]` and `counts [B]` give each scene its own; a row ends in -1 after its count.
    """
    rank = getattr(points, "ndim", 3)
    if rank not in (2, 3):
        raise ValueError(
            f"{_NAME}: points must have shape [N,D] or [B,N,D], got {list(points.shape)}"
        )
    result: Array = call(
        _NAME, points[None] if rank == 2 else points, ptr, counts, starts, count, start
    )
    return result[0] if rank == 2 and ptr is None else result
