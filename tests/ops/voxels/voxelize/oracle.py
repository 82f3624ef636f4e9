import math
from fractions import Fraction

import numpy as np
import torch

from tests.ops.padding import padded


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
    with_zeros = torch.cat([points, points.new_zeros(1, points.shape[1])])
    return (
        with_zeros[torch.tensor(rows, dtype=torch.int64).view(len(members), max_points)],
        torch.tensor(list(members), dtype=torch.int32).view(-1, coords.shape[1]),
        torch.tensor([len(indices) for indices in members.values()], dtype=torch.int64),
    )


def voxelize_padded(points, voxel_size, point_range, max_points, max_voxels, ptr=None):
    batch = None if ptr is None else torch.repeat_interleave(ptr.diff())
    voxels, coords, counts = voxelize(
        points, voxel_size, point_range, max_points, max_voxels, batch
    )
    rows = max_voxels * (1 if ptr is None else len(ptr) - 1)
    count = torch.tensor(len(counts))
    return padded(voxels, rows, 0), padded(coords, rows, -1), padded(counts, rows, 0), count
