"""OpenPCDet's PointNet++ kernels for stacked scenes, which come as counts of rows.

Most take their tensors' sizes first. The tensors know them, so most are not read.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops
from bevops.compat import mmcv
from bevops.compat._offsets import offsets_of
from bevops.compat._types import widened
from bevops.compat.extensions.calls import fill, fill_each

_CELLS_AT_ONCE = 1 << 20  # bounds the memory of a voxel query


def ball_query(
    b: int,
    m: int,
    radius: float,
    count: int,
    centres: Tensor,
    centre_counts: Tensor,
    xyz: Tensor,
    xyz_counts: Tensor,
    idx: Tensor,
) -> None:
    fill(idx, mmcv.ball_query(0, radius, count, xyz, centres, xyz_counts, centre_counts))


def _first_hits(rows: Tensor, is_hit: Tensor, count: int) -> Tensor:
    """Spare slots repeat the first hit. A row with none is -1 and then zeros."""
    slots = (is_hit.cumsum(1) - 1).where(is_hit, count).clamp_(max=count)
    # One more column takes whatever is no hit, or does not fit.
    table = rows.new_full((len(rows), count + 1), -1).scatter_(1, slots, rows)[:, :count]
    first = table[:, :1]
    return torch.cat([first, table[:, 1:].where(table[:, 1:] >= 0, first.clamp(min=0))], 1)


def voxel_query(
    m: int,
    layers: int,
    height: int,
    width: int,
    count: int,
    radius: float,
    z_range: int,
    y_range: int,
    x_range: int,
    centres: Tensor,
    xyz: Tensor,
    centre_cells: Tensor,
    row_of_cell: Tensor,
    idx: Tensor,
) -> None:
    """Voxel R-CNN's search: the first points within `radius`, in a window of cells."""
    reaches = z_range, y_range, x_range
    window = torch.cartesian_prod(*(torch.arange(-r, r + 1, device=idx.device) for r in reaches))
    last = window.new_tensor(row_of_cell.shape[1:]) - 1
    # Row -1 is that of an empty cell.
    points = pad(xyz, (0, 0, 0, 1), value=torch.inf)
    step = max(1, _CELLS_AT_ONCE // len(window))
    parts = (each.split(step) for each in (centres, centre_cells.long(), idx))
    for centre, cell, room in zip(*parts, strict=True):
        cells = cell[:, None, 1:] + window
        within = cells.clamp(min=0).minimum(last)
        rows = row_of_cell[cell[:, :1], within[..., 0], within[..., 1], within[..., 2]]
        squares = (points[rows] - centre[:, None]).square().sum(2)
        is_hit = (cells == within).all(2) & (squares <= squares.new_tensor(radius).square())
        fill(room, _first_hits(rows, is_hit, count))


def sample(xyz: Tensor, scratch: Tensor, xyz_counts: Tensor, out: Tensor, counts: Tensor) -> None:
    most = max(counts.tolist(), default=0)
    picks = bevops.farthest_point_sample(xyz, most, ptr=offsets_of(xyz_counts), counts=counts)
    wanted = torch.arange(most, device=counts.device) < counts[:, None]
    fill(out, picks[wanted].clamp(min=0))


def group(
    b: int,
    m: int,
    c: int,
    k: int,
    features: Tensor,
    feature_counts: Tensor,
    idx: Tensor,
    idx_counts: Tensor,
    out: Tensor,
) -> None:
    fill(out, mmcv.grouping_operation(features, idx, feature_counts, idx_counts))


def _add_rows(grad: Tensor, rows: Tensor, grad_features: Tensor) -> None:
    """Adds `grad [M,K,C]` to the `rows [M,K]` of `grad_features [N,C]`. Row N is dropped."""
    sums = pad(widened(grad_features), (0, 0, 0, 1))
    sums.index_add_(0, rows.flatten(), grad.flatten(0, 1).to(sums.dtype))
    fill(grad_features, sums[:-1])


def group_backward(
    b: int,
    m: int,
    c: int,
    n: int,
    k: int,
    grad: Tensor,
    idx: Tensor,
    idx_counts: Tensor,
    feature_counts: Tensor,
    grad_features: Tensor,
) -> None:
    scene = torch.repeat_interleave(idx_counts)[:, None]
    # As in the forward pass, an index outside its scene names no point.
    inside = (idx >= 0) & (idx < feature_counts[scene])
    rows = (idx + offsets_of(feature_counts)[scene]).where(inside, len(grad_features))
    _add_rows(grad.mT, rows, grad_features)


def three_nn(
    target: Tensor,
    target_counts: Tensor,
    source: Tensor,
    source_counts: Tensor,
    squares: Tensor,
    idx: Tensor,
) -> None:
    """Unlike a ball query's, these indices count from the first scene's start."""
    targets = (each.split(target_counts.tolist()) for each in (widened(target), squares, idx))
    sources = source.split(source_counts.tolist())
    starts = offsets_of(source_counts)[:-1]
    for queries, *rooms, points, start in zip(*targets, sources, starts, strict=True):
        distances, indices = mmcv.three_nn(queries[None], points[None])
        fill_each(rooms, (distances.square(), indices + start))


def interpolate(features: Tensor, idx: Tensor, weight: Tensor, out: Tensor) -> None:
    fill(out, mmcv.three_interpolate(features.T[None], idx[None], weight[None])[0].T)


def interpolate_backward(grad: Tensor, idx: Tensor, weight: Tensor, grad_features: Tensor) -> None:
    _add_rows(grad[:, None] * weight[..., None], idx, grad_features)
