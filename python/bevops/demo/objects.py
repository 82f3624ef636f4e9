"""Just enough detection to give the demo boxes to compare."""

import numpy as np
from numpy.typing import NDArray

from bevops.sweeps import Floats

GROUND_CELL = 3.0
SHORTEST_VEHICLE, LONGEST_VEHICLE = 1.5, 7.0
NARROWEST_VEHICLE, WIDEST_VEHICLE = 0.8, 3.5


def height_above_ground(points: Floats) -> Floats:
    """Takes the ground to be near the lowest points of each coarse cell."""
    cells = np.floor(points[:, :2] / GROUND_CELL) @ [1, 1j]
    order = np.lexsort((points[:, 2], cells.real, cells.imag))
    _, first, cell, counts = np.unique(
        cells[order], return_index=True, return_inverse=True, return_counts=True
    )
    heights = np.empty(len(points), np.float32)
    heights[order] = points[order, 2] - points[order[first + counts // 50], 2][cell]
    return heights


def connected_groups(count: int, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    """Labels each point with the lowest index that a chain of neighbours leads to."""
    labels = np.arange(count)
    while (labels[edges[0]] != labels[edges[1]]).any():
        np.minimum.at(labels, edges[0], labels[edges[1]])
        labels = labels[labels]
    return labels


def _fit_box(points: Floats) -> list[float]:
    """The rectangle whose sides the points lie closest to."""
    angles = np.linspace(0, np.pi / 2, 45, endpoint=False)
    turned = np.outer(np.exp(-1j * angles), points @ [1, 1j])
    axes = np.stack([turned.real, turned.imag])
    low, high = axes.min(2, keepdims=True), axes.max(2, keepdims=True)
    best = np.minimum(axes - low, high - axes).min(0).sum(1).argmin()
    centre = complex(*(low + high)[:, best, 0] / 2) * np.exp(1j * angles[best])
    return [centre.real, centre.imag, *(high - low)[:, best, 0] + 0.3, angles[best]]


def vehicle_boxes(points: Floats, labels: NDArray[np.int64]) -> Floats:
    groups, sizes = np.unique(labels, return_counts=True)
    fitted = [_fit_box(points[labels == group]) for group in groups[sizes >= 12]]
    boxes = np.array(fitted, np.float32).reshape(-1, 5)
    length, width = boxes[:, 2:4].max(1), boxes[:, 2:4].min(1)
    length_fits = (length > SHORTEST_VEHICLE) & (length < LONGEST_VEHICLE)
    width_fits = (width > NARROWEST_VEHICLE) & (width < WIDEST_VEHICLE)
    return np.asarray(boxes[length_fits & width_fits])
