from collections import Counter

import torch

from tests.ops.boxes.geometry import faces, footprints
from tests.ops.boxes.points_in_boxes.oracle import points_in_boxes_all
from tests.ops.segments.scatter.oracle import scatter


def roi_point_pool(points, features, boxes, count, **reading):
    if points.ndim == 3:
        scenes = zip(points, features, boxes, strict=True)
        found = [roi_point_pool(*scene, count, **reading) for scene in scenes]
        return tuple(map(torch.stack, zip(*found, strict=True)))
    indices = torch.full((len(boxes), count), -1)
    for box, inside in enumerate(points_in_boxes_all(points.detach(), boxes, **reading).T):
        members = inside.nonzero()[:, 0]
        if len(members):
            indices[box] = members[torch.arange(count) % len(members)]
    rows = torch.cat([points[:, :3], features], 1)
    return torch.cat([rows, rows.new_zeros(1, rows.shape[1])])[indices], indices


def _fractions(points, boxes, origin="center", format="xyzwhdr", **reading):
    """How far each point is along each axis of its own box, from 0 to 1."""
    centres, corners = footprints(boxes, format, **reading)
    bottom, top = faces(boxes, format, origin)
    x, y, z = points.double().T[:3]
    from_low = torch.complex(x, y) - centres - corners[:, 3]
    along = [(from_low / (corners[:, far] - corners[:, 3])).real for far in (0, 2)]
    return torch.stack([*along, ((z - bottom) / (top - bottom)).nan_to_num(0)], 1)


def roi_voxel_pool(points, features, boxes, shape, reduce="max", max_points=None, **reading):
    if points.ndim == 3:
        scenes = zip(points, features, boxes, strict=True)
        return torch.stack(
            [roi_voxel_pool(*scene, shape, reduce, max_points, **reading) for scene in scenes]
        )
    shape = torch.Size((shape,) * 3 if isinstance(shape, int) else shape)
    point, box = points_in_boxes_all(points, boxes, **reading).nonzero().T
    sides = torch.tensor(shape)
    i, j, k = (_fractions(points[point], boxes[box], **reading) * sides).long().minimum(sides - 1).T
    cells = ((box * shape[0] + i) * shape[1] + j) * shape[2] + k
    seen, kept = Counter(), []
    for pair, cell in enumerate(cells.tolist()):
        seen[cell] += 1
        if max_points is None or seen[cell] <= max_points:
            kept.append(pair)
    pooled = scatter(features[point[kept]], cells[kept], reduce, len(boxes) * shape.numel())
    return pooled.unflatten(0, (len(boxes), *shape))
