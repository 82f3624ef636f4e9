"""Oracles, written as loops, that the tests of the extensions and of mx_driving share."""

import torch


def squared_distances(queries, points):
    return (queries[..., None, :] - points[..., None, :, :]).square().sum(-1)


def first_hits(rows, count):
    """Spare slots repeat the first hit. None gives an empty list."""
    return (rows + rows[:1] * count)[:count]


def in_box_axes(points, box):
    """As shares of the box's sizes, from its low corner. z is the bottom face."""
    x, y, z = (points - box[:3]).unbind(1)
    cos, sin = box[6].cos(), box[6].sin()
    turned = torch.stack([x * cos + y * sin, y * cos - x * sin, z], 1)
    return turned / box[3:6] + torch.tensor([0.5, 0.5, 0])


def holds(shares):
    return ((shares > 0) & (shares < 1)).all(-1)


def cell_pool(shares, features, shape, reduce, most):
    """`[X,Y,Z,C]` of one box, from `in_box_axes`."""
    cells = {}
    for row in holds(shares).nonzero()[:, 0].tolist():
        cell = tuple((shares[row] * torch.tensor(shape)).long().tolist())
        cells.setdefault(cell, []).append(row)
    pooled = features.new_zeros(*shape, features.shape[1])
    for cell, rows in cells.items():
        pooled[cell] = reduce(features[rows[:most]], 0)
    return pooled


def point_pool(points, features, boxes, count):
    """`[T,count,3+C]`, and which boxes are empty."""
    rows = [holds(in_box_axes(points, box)).nonzero()[:, 0].tolist() for box in boxes]
    both = torch.cat([points, features], 1)
    pooled = [both[(each * count)[:count]] if each else 0 * both[:count] for each in rows]
    return torch.stack(pooled), torch.tensor([not each for each in rows]).int()


def room(boxes=4):
    """Points, their features, and boxes among them of which the last is empty."""
    rois = torch.cat(
        [2 * torch.rand(boxes, 3), 1 + torch.rand(boxes, 3), 6 * torch.rand(boxes, 1)], 1
    )
    rois[-1, 0] = 50
    return 3 * torch.rand(200, 3), torch.randn(200, 2), rois


def scores_of_neighbours(scores, points, centres, neighbours):
    scene = torch.arange(len(points))[:, None, None]
    offsets = points[scene, neighbours] - centres[scene, neighbours[..., :1]]
    return torch.einsum("bqkm,bqkmo->boqk", scores, offsets)
