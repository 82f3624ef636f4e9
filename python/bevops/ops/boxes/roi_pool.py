"""The points of each 3-D box, gathered or pooled."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from bevops._arrays import Array
from bevops._call import call
from bevops.ops._lists import PerAxis, listed
from bevops.ops.boxes.common import Box3dFormat, BoxOrigin

__all__ = ["roi_point_pool", "roi_voxel_pool", "roi_voxel_pool_backward"]

Reduction: TypeAlias = Literal["max", "sum", "mean"]


def roi_point_pool(
    points: Array,
    features: Any,
    boxes: Any,
    count: int,
    *,
    format: Box3dFormat = "xyzwhdr",
    origin: BoxOrigin = "center",
    clockwise: bool = True,
    degrees: bool = False,
    out: Sequence[Array] | None = None,
) -> tuple[Array, Array]:
    """Gathers the first points of each box, as PointRCNN does.

    A box with too few repeats them in turn. The result is differentiable in points and features.

    Args:
        points: `[P,3+]`. All three arrays may have a leading batch, which the results then have.
        features: `[P,C]`.
        boxes: `[T,7]`.
        count: The number of points for each box.
        format, origin, clockwise, degrees: As in `points_in_boxes`, which says what a box holds.
        out: Two arrays to fill in place of new ones.

    Returns:
        `[T,count,3+C]` of coordinates and features, in float32, or in float64 if any input is; and
        the points' int64 indices `[T,count]`. An empty box has zeros, and indices of -1.

    Example:
        >>> points = np.float32([[0, 0, 0], [9, 0, 0], [1, 0, 0]])
        >>> box = np.float32([[0, 0, 0, 4, 2, 2, 0]])
        >>> pooled, indices = bevops.roi_point_pool(points, np.float32([[5], [6], [7]]), box, 3)
        >>> pooled[0, :, 3].tolist(), indices.tolist()
        ([5.0, 7.0, 5.0], [[0, 2, 0]])
    """
    options = count, format, origin, clockwise, degrees
    result: tuple[Array, Array] = call("roi_point_pool", points, features, boxes, *options, out=out)
    return result


def roi_voxel_pool(
    points: Any,
    features: Array,
    boxes: Any,
    shape: PerAxis,
    reduce: Reduction = "max",
    *,
    max_points: int | None = None,
    format: Box3dFormat = "xyzwhdr",
    origin: BoxOrigin = "center",
    clockwise: bool = True,
    degrees: bool = False,
    out: Array | None = None,
) -> Array:
    """Cuts each box into cells, and combines the features of each cell's points, as Part-A2 does.

    The result is differentiable in the features.

    Args:
        points: `[P,3+]`. All three arrays may have a leading batch, which the result then has.
        features: `[P,C]`.
        boxes: `[T,7]`.
        shape: The number of cells along the box's own x, y and z, or one number for all.
        reduce: "max", "sum" or "mean". The gradient of a maximum goes to the lowest tied point.
        max_points: If given, a cell keeps only its first this many points.
        format, origin, clockwise, degrees: As in `points_in_boxes`, which says what a box holds.
        out: An array to fill in place of a new one.

    Returns:
        `[T,X,Y,Z,C]` of the features' type. An empty cell is 0.

    Example:
        >>> points = np.float32([[-1, 0, 0], [-1.5, 0, 0], [1, 0, 0]])
        >>> box = np.float32([[0, 0, 0, 4, 2, 2, 0]])
        >>> bevops.roi_voxel_pool(points, np.float32([[5], [6], [7]]), box, (2, 1, 1)).ravel()
        array([6., 7.], dtype=float32)
    """
    options = listed(shape, 3), reduce, max_points, format, origin, clockwise, degrees
    result: Array = call("roi_voxel_pool", points, features, boxes, *options, out=out)
    return result


def roi_voxel_pool_backward(
    grad: Array,
    points: Any,
    features: Array,
    boxes: Any,
    shape: PerAxis,
    reduce: Reduction = "max",
    *,
    max_points: int | None = None,
    format: Box3dFormat = "xyzwhdr",
    origin: BoxOrigin = "center",
    clockwise: bool = True,
    degrees: bool = False,
    out: Array | None = None,
) -> Array:
    """The gradient of `roi_voxel_pool`, for use without autograd.

    Args:
        grad: `[T,X,Y,Z,C]`: the gradient of the result.
        points, features, boxes, shape, reduce, max_points: As in the forward call.
        format, origin, clockwise, degrees: Likewise.
        out: An array to fill in place of a new one.

    Returns:
        The gradient of `features`.

    Example:
        >>> points, features = np.float32([[-1, 0, 0], [1, 0, 0]]), np.float32([[5], [6]])
        >>> box, grad = np.float32([[0, 0, 0, 4, 2, 2, 0]]), np.ones((1, 1, 1, 1, 1), np.float32)
        >>> bevops.roi_voxel_pool_backward(grad, points, features, box, 1).tolist()
        [[0.0], [1.0]]
    """
    options = listed(shape, 3), reduce, max_points, format, origin, clockwise, degrees
    result: Array = call(
        "roi_voxel_pool_backward", grad, points, features, boxes, *options, out=out
    )
    return result
