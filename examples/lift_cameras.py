"""Lifts a ring of cameras to a bird's-eye picture with `bev_pool`, beside the LiDAR's view.

    python examples/lift_cameras.py FOLDER

FOLDER holds a nuScenes sample: CAM_*.jpg, lidar_top.bin, and calib.json as mmdetection3d writes it.
A model would predict each pixel's depth; this takes the ground to be flat. Needs Pillow.
"""

import argparse
import json
from pathlib import Path
from typing import Any, TypeAlias

import bevops
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array: TypeAlias = NDArray[Any]

REACH = 24  # metres from the vehicle to the picture's edge
SIDE = 320  # cells
SHRINK = 6  # image pixels along the side of one feature
DEPTHS = np.arange(1, 1.5 * REACH, 0.15, dtype=np.float32)
GROUND_THICKNESS = 0.04  # metres
OBSTACLE_HEIGHTS = (0.5, 2.5)


def cells_of(x: Array, y: Array) -> Array:
    """With forward up and left on the left; -1 beyond the picture."""
    row, column = (np.floor((REACH - v) * SIDE / (2 * REACH)).astype(int) for v in (x, y))
    inside = (np.minimum(row, column) >= 0) & (np.maximum(row, column) < SIDE)
    return np.where(inside, row * SIDE + column, -1)


def frustum(camera: dict[str, Any], height: int, width: int) -> tuple[Array, Array]:
    """Each depth of each pixel: how likely it is to be the ground, and its cell."""
    v, u = (np.mgrid[:height, :width].reshape(2, -1) + 0.5) * SHRINK
    pose = np.array(camera["cam2ego"], np.float32)
    rays = pose[:3, :3] @ np.linalg.solve(camera["cam2img"], [u, v, np.ones_like(u)])
    x, y, z = rays.astype(np.float32)[:, None] * DEPTHS[:, None] + pose[:3, 3, None, None]
    return np.exp(-((z / GROUND_THICKNESS) ** 2)), cells_of(x, y)


def lift(folder: Path, cameras: dict[str, Any]) -> Array:
    # The alpha channel sums the weights, to divide by.
    images = [Image.open(folder / f"{name}.jpg").reduce(SHRINK).convert("RGBA") for name in cameras]
    features = np.array([images], np.float32)
    _, count, height, width, channels = features.shape
    weights, cells = zip(*(frustum(each, height, width) for each in cameras.values()), strict=True)
    depth = np.reshape(weights, (1, count, len(DEPTHS), height, width))

    all_cells = np.ravel(cells)
    (ranks_depth,) = np.nonzero((all_cells >= 0) & (depth.ravel() > 1e-3))
    ranks_feat = ranks_depth // depth[0, 0].size * height * width + ranks_depth % (height * width)
    shape = (1, 1, SIDE, SIDE, channels)
    sums = bevops.bev_pool(depth, features, ranks_depth, ranks_feat, all_cells[ranks_depth], shape)
    colours: Array = 255 * sums[0, :3, 0] / np.maximum(sums[0, 3, 0], 1e-6)
    return colours.transpose(1, 2, 0)


def with_lidar(picture: Array, sweep: Array, pose: Array) -> Array:
    """Marks the ground that the LiDAR sees in green, and what stands on it in red."""
    x, y, z = pose[:3, :3] @ sweep[:, :3].T + pose[:3, 3:]
    cells, marked = cells_of(x, y), picture.reshape(-1, 3).copy()
    low, high = OBSTACLE_HEIGHTS
    marked[cells[(cells >= 0) & (z < low / 2)]] = (0, 220, 0)
    marked[cells[(cells >= 0) & (z > low) & (z < high)]] = (255, 0, 0)
    return marked.reshape(picture.shape)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default="lifted.png")
    options = parser.parse_args()
    try:
        calibration = json.loads((options.folder / "calib.json").read_bytes())
        picture = lift(options.folder, calibration["images"])
        sweep = np.fromfile(options.folder / "lidar_top.bin", np.float32).reshape(-1, 5)
        marked = with_lidar(picture, sweep, np.array(calibration["lidar_points"]["lidar2ego"]))
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the sample in {options.folder}: {error}")
    Image.fromarray(np.hstack([picture, marked]).round().astype(np.uint8)).save(options.output)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
