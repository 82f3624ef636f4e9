import shapely
import torch


def footprints(boxes, format="xywhr", clockwise=True, margin=0.0, degrees=False):
    """Centres, and corners about them, as complex numbers. Corners turn from x towards y."""
    if format == "xyxy":
        boxes, format = torch.nn.functional.pad(boxes, (0, 1)), "xyxyr"
    x, y, u, v, angle = (boxes[:, [0, 1, 3, 4, 6]] if boxes.shape[1] == 7 else boxes).double().T
    if format in ("xyxyr", "xyzxyzr"):
        x, y, u, v = (x + u) / 2, (y + v) / 2, u - x, v - y
    angle = (torch.deg2rad(angle % 360) if degrees else angle) * (1 if clockwise else -1)
    corners = torch.complex(
        (u.abs() + margin)[:, None] * torch.tensor([1, 1, -1, -1]) / 2,
        (v.abs() + margin)[:, None] * torch.tensor([-1, 1, 1, -1]) / 2,
    )
    return torch.complex(x, y), corners * torch.complex(angle.cos(), angle.sin())[:, None]


def polygons(corners):
    return shapely.polygons(torch.view_as_real(corners.detach()).numpy())


def faces(boxes, format, origin):
    z, extent = boxes[:, 2].double(), boxes[:, 5].double()
    if format == "xyzxyzr":
        return z.minimum(extent), z.maximum(extent)
    if origin == "bottom":
        return z, z + extent.abs()
    return z - extent.abs() / 2, z + extent.abs() / 2
