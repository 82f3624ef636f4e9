"""Points into a fixed number of voxels."""

from collections.abc import Sequence

from bevops._arrays import Array, Metadata
from bevops._call import call
from bevops.ops.voxels.voxelize import Numbers, _numbers

__all__ = ["voxelize_padded"]


def voxelize_padded(
    points: Array,
    voxel_size: Numbers,
    point_range: Numbers,
    max_points: int,
    max_voxels: int,
    *,
    ptr: "Metadata | None" = None,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array, Array, Array]:
    """`voxelize` with results of a fixed size, for CUDA graphs and export.

    The real voxels of all scenes come first. `voxels` is twice differentiable in `points`.

    Args:
        points: `[N,F]`, whose first three columns are x, y and z.
        voxel_size: A cell's size as (x, y, z).
        point_range: The grid's low corner and then its high one: (x, y, z, x, y, z).
        max_points: The most points in a voxel. It keeps its earliest.
        max_voxels: The most voxels in a scene. The results have this many rows for each scene.
        ptr: Offsets `[B+1]` that divide the points into scenes, each with its own grid. Scene i is
            rows `ptr[i]:ptr[i+1]`.
        out: Four arrays to fill in place of new ones.

    Returns:
        `(voxels, coords, counts, count)`. The first three are those of `voxelize`, followed by
        spare rows: -1 in `coords`, and 0 in the others. `count` is an int64 array with no axes: how
        many rows are real.

    Example:
        >>> points = np.float32([[2.5, 0, 0], [0, 1, 0], [9, 0, 0], [2, 0.5, 0]])
        >>> grid = (1, 1, 1), (0, 0, 0, 4, 4, 1)
        >>> voxels, coords, counts, count = bevops.voxelize_padded(points, *grid, 5, 3)
        >>> voxels.shape, coords.tolist(), counts.tolist(), count.item()
        ((3, 5, 3), [[0, 0, 2], [0, 1, 0], [-1, -1, -1]], [2, 1, 0], 2)
    """
    name = "voxelize_padded"
    size = _numbers(name, "voxel_size", voxel_size, 3)
    bounds = _numbers(name, "point_range", point_range, 6)
    result: tuple[Array, Array, Array, Array] = call(
        name, points, ptr, *size, *bounds, max_points, max_voxels, ptr is not None, out=out
    )
    return result
