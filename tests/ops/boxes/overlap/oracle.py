import numpy as np
import shapely
import torch

from tests.ops.boxes.geometry import faces, footprints, polygons


def _corner_pairs(a, b, aligned, **reading):
    (centre_a, p), (centre_b, q) = footprints(a, **reading), footprints(b, **reading)
    if not aligned:
        centre_a, p = centre_a[:, None], p[:, None]
    # About a's centre, so that the oracle keeps its digits far from the origin.
    return torch.broadcast_tensors(p, q + (centre_b - centre_a)[..., None])


def _cross(p, q):
    return p.real * q.imag - p.imag * q.real


def _area(corners):
    corners = corners - corners[..., :1]
    return _cross(corners, corners.roll(-1, -1)).sum(-1) / 2


def _common_area_by_vertices(p, q):
    """For boxes in general position: no corner lies on an edge."""
    along_p, along_q = (p.roll(-1, -1) - p)[..., :, None], (q.roll(-1, -1) - q)[..., None, :]
    apart = q[..., None, :] - p[..., :, None]
    turn = _cross(along_p, along_q)
    s, t = (_cross(apart, along) / turn.where(turn != 0, 1e-100) for along in (along_q, along_p))
    crosses = (s > 0) & (s < 1) & (t > 0) & (t < 1)
    crossings = p[..., None] + s.where(crosses, 0) * along_p
    p_in_q, q_in_p = (_cross(apart, along_q) > 0).all(-1), (_cross(along_p, apart) > 0).all(-2)
    real = torch.cat([p_in_q, q_in_p, crosses.flatten(-2)], -1)
    vertices = torch.cat([p, q, crossings.flatten(-2)], -1)
    vertices = vertices - (vertices * real).sum(-1, True) / real.sum(-1, True).clamp(min=1)
    order = vertices.angle().where(real, 4).argsort(-1)
    vertices, real = vertices.gather(-1, order), real.gather(-1, order)
    return _area(vertices.where(real, vertices[..., :1]))


def _common_area(corners_a, corners_b):
    p, q = polygons(corners_a), polygons(corners_b)
    # Snap rounding, since plain floating-point overlay can lose a polygon whose edges coincide.
    reach = np.maximum(shapely.length(p), shapely.length(q)) + 1e-300
    grids = 2.0 ** (np.floor(np.log2(reach)) - 42)
    common = np.zeros(p.shape)
    for grid in np.unique(grids):
        chosen = (grids == grid) & (shapely.area(p) > 0) & (shapely.area(q) > 0)
        common[chosen] = shapely.area(shapely.intersection(p[chosen], q[chosen], grid_size=grid))
    if not (corners_a.requires_grad or corners_b.requires_grad):
        return torch.from_numpy(common)
    moving = _common_area_by_vertices(corners_a, corners_b)
    return torch.from_numpy(common) + (moving - moving.detach())


def _ratio(part, whole):
    return part / whole.where(whole > 0, 1)


def _common_upright_area(p, q):
    """Edges may coincide, where PyTorch takes the mean of the slopes."""
    p, q = torch.view_as_real(p), torch.view_as_real(q)
    low, high = p[..., 3, :].maximum(q[..., 3, :]), p[..., 1, :].minimum(q[..., 1, :])
    return (high - low).relu().prod(-1)


def boxes_overlap_bev(a, b, format="xywhr", mode="overlap", aligned=False, **reading):
    p, q = _corner_pairs(a, b, aligned, format=format, **reading)
    common = _common_upright_area(p, q) if format == "xyxy" else _common_area(p, q)
    if mode == "overlap":
        return common
    return _ratio(common, _area(p) if mode == "iof" else _area(p) + _area(q) - common)


def box_gaps(a, b):
    return torch.from_numpy(shapely.distance(*map(polygons, _corner_pairs(a, b, True))))


def boxes_iou_3d(a, b, aligned=False, origin="center", format="xyzwhdr", **reading):
    p, q = _corner_pairs(a, b, aligned, format=format, **reading)
    bottom_a, top_a = (face if aligned else face[:, None] for face in faces(a, format, origin))
    bottom_b, top_b = faces(b, format, origin)
    common = _common_area(p, q) * (top_a.minimum(top_b) - bottom_a.maximum(bottom_b)).relu()
    return _ratio(common, _area(p) * (top_a - bottom_a) + _area(q) * (top_b - bottom_b) - common)
