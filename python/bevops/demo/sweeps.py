"""LiDAR sweeps as float32 `[N,3]` arrays with x forward, from a file or a simulated street."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]

SENSOR_HEIGHT = 1.8
# No LiDAR sees further, but numbers of another type misread as float32 do.
FARTHEST_RETURN = 1e4


class SweepError(ValueError):
    """A file is not a sweep; the message says why."""


def _has_ring_column(numbers: Floats) -> bool:
    """nuScenes' fifth column is the laser's number."""
    rings = numbers[4::5]
    return bool(np.all((rings == np.round(rings)) & (rings >= 0) & (rings < 256)) and rings.any())


def _read_raw(path: Path) -> Floats:
    size = path.stat().st_size
    numbers = np.fromfile(path, "<f4")
    # Both data sets' files are often just called .bin, so the contents decide.
    columns = 5 if path.name.lower().endswith(".pcd.bin") or _has_ring_column(numbers) else 4
    if size % (4 * columns):
        raise SweepError(
            f"{size} bytes is not a whole number of points of {columns} float32 values: "
            "the file is truncated, or has another layout"
        )
    if columns == 5 and size and not _has_ring_column(numbers) and numbers[4::5].min() < 0:
        raise SweepError("the fifth value of each point is not a ring number, as it is in nuScenes")
    points = numbers.reshape(-1, columns)
    if np.any(points[:, 3] < 0):
        raise SweepError(
            f"read as {columns} float32 values a point, some intensities are negative: "
            "the file has another layout; save it as .npy"
        )
    # nuScenes has y forward and x to the right.
    return points if columns == 4 else points[:, [1, 0, 2]] * np.array([1, -1, 1], np.float32)


def _read_npy(path: Path) -> Floats:
    try:
        with path.open("rb") as file:
            points = np.lib.format.read_array(file)
    except (ValueError, EOFError) as error:
        raise SweepError(
            f"the file is truncated, or is not a .npy array of numbers ({error})"
        ) from None
    if points.ndim != 2 or not 3 <= points.shape[1] <= 16 or points.dtype.kind not in "fiu":
        raise SweepError(
            f"expected numbers of shape [N,3 to 16] with x, y and z first, "
            f"got {points.dtype} {list(points.shape)}"
        )
    return points


def read_sweep(path: Path) -> Floats:
    """Reads KITTI `.bin`, nuScenes `.pcd.bin` or `.npy`, without its non-finite points."""
    readers = {".bin": _read_raw, ".npy": _read_npy}
    if path.suffix.lower() not in readers:
        raise SweepError(
            f"expected a .bin, .pcd.bin or .npy file, got {path.suffix or 'no suffix'}"
        )
    with np.errstate(invalid="ignore", over="ignore"):
        points = readers[path.suffix.lower()](path)[:, :3].astype(np.float32)
    points = points[np.isfinite(points).all(1)]
    if not len(points):
        raise SweepError("the file holds no finite points")
    if (farthest := np.abs(points).max()) > FARTHEST_RETURN:
        raise SweepError(f"expected metres from the sensor, got a coordinate of {farthest:.3g}")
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
