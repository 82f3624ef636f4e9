import shapely
import torch

from tests.ops.boxes.geometry import faces, footprints, polygons


def points_in_boxes_all(points, boxes, origin="center", format="xyzwhdr", **reading):
    if points.ndim == 3:
        scenes = zip(points, boxes, strict=True)
        return torch.stack(
            [points_in_boxes_all(p, b, origin, format, **reading) for p, b in scenes]
        )
    centres, corners = footprints(boxes, format, **reading)
    bottom, top = faces(boxes, format, origin)
    x, y, z = points.double().T[:3, :, None]
    offsets = torch.complex(x, y) - centres
    within = shapely.contains_xy(polygons(corners), offsets.real.numpy(), offsets.imag.numpy())
    return torch.from_numpy(within) & (bottom <= z) & (z <= top)


def lowest_box(inside):
    return (inside.cumsum(-1) == 0).sum(-1).where(inside.any(-1), -1)


def points_in_boxes(points, boxes, **reading):
    return lowest_box(points_in_boxes_all(points, boxes, **reading))
