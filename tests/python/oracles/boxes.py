import numpy as np
import shapely
import torch


def _polygons(centres, sizes, angles):
    offsets = sizes.real[..., None] * [1, 1, -1, -1] + 1j * sizes.imag[..., None] * [-1, 1, 1, -1]
    corners = centres[..., None] + np.exp(1j * angles)[..., None] * offsets / 2
    return shapely.polygons(np.stack([corners.real, corners.imag], -1))


def _box_pairs(a, b, format, clockwise, aligned, margin, degrees):
    def read(boxes):
        boxes = boxes.double().numpy()
        if boxes.shape[1] == 7:
            boxes = boxes[:, [0, 1, 3, 4, 6]]
        centre, size = boxes[:, 0] + 1j * boxes[:, 1], boxes[:, 2] + 1j * boxes[:, 3]
        if format in ("xyxyr", "xyzxyzr"):
            centre, size = (centre + size) / 2, size - centre
        angle = np.radians(boxes[:, 4] % 360) if degrees else boxes[:, 4]
        return (
            centre,
            abs(size.real) + margin + 1j * (abs(size.imag) + margin),
            angle * (1 if clockwise else -1),
        )

    first = [part if aligned else part[:, None] for part in read(a)]
    centre_a, size_a, angle_a, centre_b, size_b, angle_b = np.broadcast_arrays(*first, *read(b))
    # About a's centre, so that the oracle keeps its digits far from the origin.
    return _polygons(0 * centre_a, size_a, angle_a), _polygons(centre_b - centre_a, size_b, angle_b)


def boxes_overlap_bev(
    a, b, format="xywhr", mode="overlap", clockwise=True, aligned=False, margin=0.0, degrees=False
):
    p, q = _box_pairs(a, b, format, clockwise, aligned, margin, degrees)
    area_a, area_b = shapely.area(p), shapely.area(q)
    # Snap rounding, since plain floating-point overlay can lose a polygon whose edges coincide.
    reach = np.maximum(shapely.length(p), shapely.length(q)) + 1e-300
    grids = 2.0 ** (np.floor(np.log2(reach)) - 42)
    common = np.zeros(p.shape)
    for grid in np.unique(grids):
        chosen = (grids == grid) & (area_a > 0) & (area_b > 0)
        common[chosen] = shapely.area(shapely.intersection(p[chosen], q[chosen], grid_size=grid))
    whole = {"overlap": np.ones_like(common), "iou": area_a + area_b - common, "iof": area_a}[mode]
    return torch.from_numpy(np.divide(common, whole, out=np.zeros_like(common), where=whole > 0))


def box_gaps(a, b):
    return torch.from_numpy(shapely.distance(*_box_pairs(a, b, "xywhr", True, True, 0, False)))
