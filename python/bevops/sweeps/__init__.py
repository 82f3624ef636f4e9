"""LiDAR sweeps as float32 `[N,3]` arrays with x forward, from a file or a simulated street."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from bevops.sweeps.errors import SweepError
from bevops.sweeps.formats import READERS
from bevops.sweeps.headerless import LAYOUT_ADVICE, read_headerless

Floats: TypeAlias = NDArray[np.floating[Any]]

SENSOR_HEIGHT = 1.8
# No LiDAR's farthest return is outside this range, but that of bytes misread as float32 is.
SHORTEST_REACH, LONGEST_REACH = 1e-2, 1e4
# For each axis of a file that may point forward: its columns that do and that point left, and their
# signs. z is always up.
FORWARD_AXES = {
    "x": ([0, 1], [1, 1]),
    "y": ([1, 0], [1, -1]),
    "-x": ([0, 1], [-1, -1]),
    "-y": ([1, 0], [-1, 1]),
}


def _read_rows(path: Path, columns: int | None, report: Callable[[str], None]) -> NDArray[Any]:
    suffix = path.suffix.lower()
    if suffix == ".bin":
        return read_headerless(path, columns, report)
    if suffix not in READERS:
        raise SweepError(f"expected a .bin, .npy, .pcd or .ply file, got {suffix or 'no suffix'}")
    if columns is not None:
        raise SweepError(f"--columns is for .bin files; a {suffix} file gives its own layout")
    return READERS[suffix](path)


def read_sweep(
    path: Path,
    columns: int | None = None,
    forward: str | None = None,
    report: Callable[[str], None] = lambda assumption: None,
) -> Floats:
    """Reads the finite points of a `.bin`, `.npy`, `.pcd` or `.ply` file.

    `report` gets a sentence for each thing that was not given, and had to be assumed.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        points = _read_rows(path, columns, report)[:, :3].astype(np.float32)
    points = points[np.isfinite(points).all(1)]
    if not len(points):
        raise SweepError("the file holds no finite points")
    if not SHORTEST_REACH <= (reach := np.abs(points).max()) <= LONGEST_REACH:
        advice = f". {LAYOUT_ADVICE}" if path.suffix.lower() == ".bin" else ""
        raise SweepError(
            f"expected metres from the sensor, got a largest coordinate of {reach:.3g}{advice}"
        )
    if forward is None:
        report("Assumed that x points forward; if not, give --forward (y for nuScenes).")
    axes, signs = FORWARD_AXES[forward or "x"]
    points[:, :2] = points[:, axes] * signs
    return points


def _street(rng: np.random.Generator) -> list[tuple[float, ...]]:
    """Upright blocks, as (x, y, length, width, height, heading)."""
    blocks: list[tuple[float, ...]] = []
    for side in (-1, 1):
        for x in np.arange(-45.0, 46, 18):
            blocks.append((x, side * rng.uniform(21, 25), rng.uniform(11, 15), 10, 8, 0))
        for x in np.arange(-33.0, 34, 7.5):
            if rng.random() < 0.6:
                blocks.append((x, side * 9.5, 4.5, 1.9, 1.5, side * rng.normal(0.5, 0.08)))
            blocks.append((x + 3, side * 13.5, 0.4, 0.4, 4, 0))
    for x, y, heading in ((11, 3.4, 0.05), (-9, -3.3, -0.04), (19, -2.5, -0.5), (-17, 2.2, 0.35)):
        blocks.append((x, y, 4.6, 1.9, 1.6, heading))
    return blocks


def simulate_sweep() -> Floats:
    """What a 64-beam sensor sees of a street with houses, poles and cars."""
    rng = np.random.default_rng(7)
    pitch, yaw = np.meshgrid(
        np.radians(np.linspace(-24.1, 3, 64)), np.linspace(0.001, 2 * np.pi, 1500)
    )
    flat = (np.cos(pitch) * np.exp(1j * yaw)).ravel()
    rise = np.sin(pitch).ravel()
    reach = np.where(rise < 0, -SENSOR_HEIGHT / rise, np.inf)
    for x, y, length, width, height, heading in _street(rng):
        # A ray is inside a block where it is between all three pairs of faces.
        turn = np.exp(-1j * heading)
        centre, along = complex(x, y) * turn, flat * turn
        middle = np.array([[centre.real], [centre.imag], [height / 2 - SENSOR_HEIGHT]])
        half = np.array([[length], [width], [height]]) / 2
        faces = np.stack([middle - half, middle + half]) / np.stack([along.real, along.imag, rise])
        enters, leaves = faces.min(0).max(0), faces.max(0).min(0)
        reach = np.where((enters > 0) & (enters < leaves), np.minimum(reach, enters), reach)
    seen = reach < 70
    reach = reach[seen] + rng.normal(0, 0.015, seen.sum())
    rays = np.column_stack([flat.real, flat.imag, rise])[seen]
    return np.asarray(rays * reach[:, None], np.float32)
