"""Areas come from Shapely. Their gradients come from autograd, through the common polygon."""

import numpy as np
import shapely
import torch


def _footprints(boxes, format="xywhr", clockwise=True, margin=0.0, degrees=False):
    """Centres, and corners about them, as complex numbers. Corners turn from x towards y."""
    x, y, u, v, angle = (boxes[:, [0, 1, 3, 4, 6]] if boxes.shape[1] == 7 else boxes).double().T
    if format in ("xyxyr", "xyzxyzr"):
        x, y, u, v = (x + u) / 2, (y + v) / 2, u - x, v - y
    angle = (torch.deg2rad(angle % 360) if degrees else angle) * (1 if clockwise else -1)
    corners = torch.complex(
        (u.abs() + margin)[:, None] * torch.tensor([1, 1, -1, -1]) / 2,
        (v.abs() + margin)[:, None] * torch.tensor([-1, 1, 1, -1]) / 2,
    )
    return torch.complex(x, y), corners * torch.complex(angle.cos(), angle.sin())[:, None]


def _corner_pairs(a, b, aligned, **reading):
    (centre_a, p), (centre_b, q) = _footprints(a, **reading), _footprints(b, **reading)
    if not aligned:
        centre_a, p = centre_a[:, None], p[:, None]
    # About a's centre, so that the oracle keeps its digits far from the origin.
    return torch.broadcast_tensors(p, q + (centre_b - centre_a)[..., None])


def _polygons(corners):
    return shapely.polygons(torch.view_as_real(corners.detach()).numpy())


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
    p, q = _polygons(corners_a), _polygons(corners_b)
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


def boxes_overlap_bev(a, b, format="xywhr", mode="overlap", aligned=False, **reading):
    p, q = _corner_pairs(a, b, aligned, format=format, **reading)
    common = _common_area(p, q)
    if mode == "overlap":
        return common
    return _ratio(common, _area(p) if mode == "iof" else _area(p) + _area(q) - common)


def box_gaps(a, b):
    return torch.from_numpy(shapely.distance(*map(_polygons, _corner_pairs(a, b, True))))


def _faces(boxes, format, origin):
    z, extent = boxes[:, 2].double(), boxes[:, 5].double()
    if format == "xyzxyzr":
        return z.minimum(extent), z.maximum(extent)
    if origin == "bottom":
        return z, z + extent.abs()
    return z - extent.abs() / 2, z + extent.abs() / 2


def boxes_iou_3d(a, b, aligned=False, origin="center", format="xyzwhdr", **reading):
    p, q = _corner_pairs(a, b, aligned, format=format, **reading)
    bottom_a, top_a = (face if aligned else face[:, None] for face in _faces(a, format, origin))
    bottom_b, top_b = _faces(b, format, origin)
    common = _common_area(p, q) * (top_a.minimum(top_b) - bottom_a.maximum(bottom_b)).relu()
    return _ratio(common, _area(p) * (top_a - bottom_a) + _area(q) * (top_b - bottom_b) - common)


def nms_bev(boxes, scores, iou_threshold, labels=None, max_keep=None, **reading):
    centres, corners = _footprints(boxes, **reading)
    polygons = _polygons(corners + centres[:, None])
    tree = shapely.STRtree(polygons)
    labels = np.zeros(len(boxes)) if labels is None else labels.numpy()
    living, kept = np.ones(len(boxes), bool), []
    for best in scores.double().argsort(descending=True, stable=True).tolist():
        if not living[best]:
            continue
        kept.append(best)
        living[best] = False
        near = tree.query(polygons[best])
        near = near[living[near] & (labels[near] == labels[best])]
        if len(near):
            iou = boxes_overlap_bev(boxes[[best]], boxes[near], mode="iou", **reading)[0]
            living[near] = iou.numpy() <= iou_threshold
    return torch.tensor(kept[:max_keep], dtype=torch.int64)


def points_in_boxes_all(points, boxes, origin="center", format="xyzwhdr", **reading):
    if points.ndim == 3:
        scenes = zip(points, boxes, strict=True)
        return torch.stack(
            [points_in_boxes_all(p, b, origin, format, **reading) for p, b in scenes]
        )
    centres, corners = _footprints(boxes, format, **reading)
    bottom, top = _faces(boxes, format, origin)
    x, y, z = points.double().T[:3, :, None]
    offsets = torch.complex(x, y) - centres
    within = shapely.contains_xy(_polygons(corners), offsets.real.numpy(), offsets.imag.numpy())
    return torch.from_numpy(within) & (bottom <= z) & (z <= top)


def lowest_box(inside):
    return (inside.cumsum(-1) == 0).sum(-1).where(inside.any(-1), -1)


def points_in_boxes(points, boxes, **reading):
    return lowest_box(points_in_boxes_all(points, boxes, **reading))
