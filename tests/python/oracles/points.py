import math
from fractions import Fraction

import numpy as np
import torch


def _squared_distances(x, y):
    squares = np.zeros((len(y), len(x)), x.dtype)
    with np.errstate(all="ignore"):
        for axis in range(x.shape[1]):
            squares += (y[:, None, axis] - x[:, axis]) ** 2
    return squares


def _allowed_pairs(x, y, batch_x, batch_y, loop):
    allowed = np.isfinite(y).all(1)[:, None] & np.isfinite(x).all(1)
    if batch_x is not None:
        allowed &= batch_y.numpy()[:, None] == batch_x.numpy()
    if not loop:
        np.fill_diagonal(allowed, False)
    return allowed


def radius(x, y, r, batch_x=None, batch_y=None, max_num_neighbors=None, keep="first", loop=True):
    x, y = x.numpy(), y.numpy()
    squares = _squared_distances(x, y)
    with np.errstate(all="ignore"):
        near = squares < x.dtype.type(r) * x.dtype.type(r)
    near &= _allowed_pairs(x, y, batch_x, batch_y, loop)
    if max_num_neighbors is not None:
        priority = np.where(near, squares if keep == "nearest" else 0, np.inf)
        np.put_along_axis(near, priority.argsort(1, kind="stable")[:, max_num_neighbors:], False, 1)
    return torch.from_numpy(np.stack(near.nonzero()))


def radius_graph(x, r, batch=None, loop=False, **options):
    return radius(x, x, r, batch, batch, loop=loop, **options).flip(0)


def knn(x, y, k, batch_x=None, batch_y=None, loop=True):
    x, y = x.numpy(), y.numpy()
    allowed = _allowed_pairs(x, y, batch_x, batch_y, loop)
    # NaN sorts after infinity, which a distance may overflow to.
    order = np.where(allowed, _squared_distances(x, y), np.nan).argsort(1, kind="stable")[:, :k]
    queries, ranks = np.take_along_axis(allowed, order, 1).nonzero()
    return torch.from_numpy(np.stack([queries, order[queries, ranks]]))


def knn_graph(x, k, batch=None, loop=False):
    return knn(x, x, k, batch, batch, loop).flip(0)


def farthest_point_sample(points, count, start=0):
    if points.ndim == 3:
        picks = [farthest_point_sample(scene, count, start) for scene in points]
        return torch.stack(picks) if picks else torch.empty(0, count, dtype=torch.int64)
    points = points.numpy()
    finite = np.isfinite(points).all(1)
    picks = torch.full((count,), -1)
    nearest = np.where(finite, np.inf, -1).astype(points.dtype)
    for i in range(count if finite.any() else 0):
        picks[i] = pick = start if i == 0 and finite[start] else nearest.argmax()
        nearest = np.fmin(nearest, _squared_distances(points, points[pick, None])[0])
    return picks


def _cells_and_end(low, high, size):
    """In exact arithmetic, on the decimals that the numbers are written as."""
    low, high, size = (Fraction(str(number)) for number in (low, high, size))
    cells = math.floor((high - low) / size + Fraction(1, 2))
    return cells, float(low + cells * size)


def voxel_coords(points, voxel_size, point_range, batch=None):
    xyz = points.detach().numpy()[:, :3]
    low, high = np.reshape(point_range, (2, 3))
    counts, ends = np.transpose(list(map(_cells_and_end, low, high, voxel_size)))
    with np.errstate(all="ignore"):
        cells = np.floor((xyz - low.astype(xyz.dtype)) / np.array(voxel_size, xyz.dtype))
    highest = (counts - 1).astype(xyz.dtype)
    highest = np.where(highest < counts, highest, np.nextafter(highest, xyz.dtype.type(0)))
    cells = np.where(xyz < ends.astype(xyz.dtype), np.minimum(cells, highest), cells)
    inside = ((cells >= 0) & (cells < counts)).all(1)
    rows = cells[:, ::-1] if batch is None else np.column_stack([batch.numpy(), cells[:, ::-1]])
    return torch.from_numpy(np.where(inside[:, None], rows, -1).astype(np.int32, order="C"))


def voxelize(points, voxel_size, point_range, max_points, max_voxels, batch=None):
    coords = voxel_coords(points, voxel_size, point_range, batch)
    members, opened = {}, {}
    for index, cell in enumerate(map(tuple, coords.tolist())):
        scene = cell[:-3]
        if cell[0] >= 0 and cell not in members and opened.get(scene, 0) < max_voxels:
            opened[scene] = opened.get(scene, 0) + 1
            members[cell] = []
        if cell in members and len(members[cell]) < max_points:
            members[cell].append(index)
    # The last row is the padding.
    rows = [indices + [-1] * (max_points - len(indices)) for indices in members.values()]
    padded = torch.cat([points, points.new_zeros(1, points.shape[1])])
    return (
        padded[torch.tensor(rows, dtype=torch.int64).view(len(members), max_points)],
        torch.tensor(list(members), dtype=torch.int32).view(-1, coords.shape[1]),
        torch.tensor([len(indices) for indices in members.values()], dtype=torch.int64),
    )


def voxel_reduce(features, coords, reduce="max", return_inverse=False):
    """Differentiable, with the gradient of a maximum at the first of the tied."""
    members = {}
    for index, cell in enumerate(map(tuple, coords.tolist())):
        if min(cell) >= 0:
            members.setdefault(cell, []).append(index)
    cells = sorted(members)
    inverse = torch.full((len(coords),), -1)
    rows = [features[:0]]
    for voxel, cell in enumerate(cells):
        inverse[members[cell]] = voxel
        group = features[members[cell]]
        if reduce == "max":
            rows.append(group.gather(0, torch.from_numpy(group.detach().numpy().argmax(0)[None])))
        else:
            rows.append(getattr(group, reduce)(0, keepdim=True))
    found = torch.tensor(cells, dtype=coords.dtype).view(-1, coords.shape[1])
    return (torch.cat(rows), found, inverse)[: 2 + return_inverse]
