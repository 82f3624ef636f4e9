"""Plain NumPy versions of the calls that the demo makes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bevops.sweeps import Floats


def _squared_distances(x: Floats, point: Floats) -> Floats:
    return np.asarray(sum((x[:, axis] - point[axis]) ** 2 for axis in range(x.shape[1])))


def radius(x: Floats, y: Floats, r: float) -> NDArray[np.intp]:
    pairs = [np.empty((2, 0), np.intp)]
    for i, query in enumerate(y):
        near = np.flatnonzero(_squared_distances(x, query) < np.float32(r) ** 2)
        pairs.append(np.stack([np.full_like(near, i), near]))
    return np.concatenate(pairs, axis=1)


def knn(x: Floats, y: Floats, k: int) -> NDArray[np.intp]:
    nearest = [_squared_distances(x, query).argsort(kind="stable")[:k] for query in y]
    return np.stack([np.arange(len(y)).repeat(min(k, len(x))), np.ravel(nearest).astype(np.intp)])


def knn_graph(x: Floats, k: int) -> NDArray[np.intp]:
    """For distinct points."""
    centres, neighbours = knn(x, x, k + 1)
    return np.stack([neighbours, centres])[:, neighbours != centres]


def farthest_point_sample(points: Floats, count: int) -> NDArray[np.intp]:
    picks, nearest = np.zeros(count, np.intp), np.full(len(points), np.inf)
    for i in range(1, count):
        nearest = np.minimum(nearest, _squared_distances(points, points[picks[i - 1]]))
        picks[i] = nearest.argmax()
    return picks


def voxel_coords(points: Floats, size: ArrayLike, bounds: ArrayLike) -> NDArray[np.intp]:
    steps, (low, high) = np.array(size, np.float32), np.array(bounds, np.float32).reshape(2, 3)
    cells = np.floor((points - low) / steps)
    inside = ((cells >= 0) & (cells < np.round((high - low) / steps))).all(1, keepdims=True)
    return np.where(inside, cells[:, ::-1], -1).astype(np.intp)


def voxelize(
    points: Floats, size: ArrayLike, bounds: ArrayLike, max_points: int, max_voxels: int
) -> tuple[NDArray[Any], ...]:
    members: dict[tuple[int, ...], list[int]] = {}
    for index, cell in enumerate(voxel_coords(points, size, bounds).tolist()):
        if cell[0] >= 0:
            members.setdefault(tuple(cell), []).append(index)
    kept = [indices[:max_points] for indices in members.values()][:max_voxels]
    voxels = np.zeros((len(kept), max_points, 3), np.float32)
    for voxel, indices in zip(voxels, kept, strict=True):
        voxel[: len(indices)] = points[indices]
    return voxels, np.reshape(list(members)[:max_voxels], (-1, 3)), np.array(list(map(len, kept)))


def voxel_means(features: Floats, coords: NDArray[Any]) -> tuple[NDArray[Any], ...]:
    kept = coords[:, 0] >= 0
    cells, inverse, counts = np.unique(
        coords[kept], axis=0, return_inverse=True, return_counts=True
    )
    sums = np.zeros((len(cells), features.shape[1]))
    np.add.at(sums, inverse.ravel(), features[kept])
    return sums / counts[:, None], cells


def corners(box: Floats) -> list[complex]:
    """Counter-clockwise, as x + iy."""
    x, y, width, height, angle = map(float, box)
    turn = complex(np.cos(angle), np.sin(angle))
    signs = ((1, -1), (1, 1), (-1, 1), (-1, -1))
    return [complex(x, y) + turn * complex(u * width, v * height) / 2 for u, v in signs]


def _edges(polygon: list[complex]) -> list[tuple[complex, complex]]:
    return list(zip(polygon, polygon[1:] + polygon[:1], strict=True))


def _common_area(polygon: list[complex], window: list[complex]) -> float:
    for start, end in _edges(window):
        clipped = []
        for p, q in _edges(polygon):
            left_p, left_q = (((point - start) / (end - start)).imag for point in (p, q))
            if left_p >= 0:
                clipped.append(p)
            if left_p * left_q < 0:
                clipped.append(p + (q - p) * left_p / (left_p - left_q))
        polygon = clipped
    return sum((p.conjugate() * q).imag for p, q in _edges(polygon)) / 2


def box_iou(boxes_a: Floats, boxes_b: Floats) -> Floats:
    areas = [_common_area(corners(a), corners(b)) for a in boxes_a for b in boxes_b]
    common = np.reshape(areas, (len(boxes_a), len(boxes_b)))
    sums = np.add.outer(boxes_a[:, 2] * boxes_a[:, 3], boxes_b[:, 2] * boxes_b[:, 3])
    return np.asarray(common / (sums - common))


def kernel_attention(
    value: Floats, shapes: NDArray[Any], starts: NDArray[Any], locations: Floats, weights: Floats
) -> Floats:
    """For one batch element and one head."""
    x, y = np.moveaxis(np.clip(locations.astype(int), 0, shapes[:, None, ::-1] - 1), -1, 0)
    taps = value[0, :, 0][starts[:, None] + y * shapes[:, 1:] + x]
    return np.asarray(np.einsum("bqhlp,bqhlpd->bqd", weights, taps))


def grid_sample(image: Floats, grid: Floats) -> Floats:
    """Bilinear, with zero padding, for one image."""
    size = np.array(image.shape[:1:-1])
    position = np.clip((grid[0] + 1) * size / 2 + 0.5, 0, size + 1)
    padded = np.pad(image[0], ((0, 0), (1, 2), (1, 2)))
    x, y = np.moveaxis(position.astype(int), -1, 0)
    u, v = np.moveaxis(position % 1, -1, 0)
    upper, lower = ((1 - u) * padded[:, row, x] + u * padded[:, row, x + 1] for row in (y, y + 1))
    return np.asarray((1 - v) * upper + v * lower)[None]


def la_preprocess(*arrays: Floats) -> tuple[Floats, ...]:
    padded = (np.pad(a, ((0, 0), (0, -a.shape[1] % 256), (0, 0), (0, 0))) for a in arrays)
    return tuple(a.transpose(0, 2, 1, 3).astype(np.float16, order="C") for a in padded)
