"""Puts operators to work on a sweep, timing them and checking their answers."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import bevops
from bevops.demo import objects, reference
from bevops.demo.sweeps import Floats, SweepError

REACH = 30.0  # metres from the sensor to the edge of the map
MAP_CELLS = 200
POINT_RANGE = (-REACH, -REACH, -6.0, REACH, REACH, 6.0)
PILLAR_SIDE, PILLAR_POINTS = 0.6, 32
VOXEL_SIDE = 0.3
KEYPOINTS, KEYPOINT_LINKS = 150, 3
NEIGHBOUR_RADIUS = 0.6
OBSTACLE_CELL = 0.15
EGO_ADVANCE, EGO_TURN = 6.0, 25  # metres and degrees


@dataclass(frozen=True)
class Step:
    operator: str
    work: str
    seconds: float
    reference_seconds: float
    agrees: bool


@dataclass
class Scene:
    points: Floats
    steps: list[Step] = field(default_factory=list)
    pillar_coords: NDArray[np.int32] = field(init=False)
    pillar_counts: NDArray[np.int64] = field(init=False)
    centroids: Floats = field(init=False)  # one for each voxel
    keypoints: Floats = field(init=False)
    owners: NDArray[np.int64] = field(init=False)  # each centroid's nearest keypoint
    links: NDArray[np.int64] = field(init=False)
    obstacles: Floats = field(init=False)
    groups: NDArray[np.int64] = field(init=False)
    boxes: Floats = field(init=False)
    proposals: Floats = field(init=False)
    iou: Floats = field(init=False)
    # [1,2,rows,columns]: how much of each cell is seen, and its height. Rows run along y.
    filled_map: Floats = field(init=False)
    warped_map: Floats = field(init=False)

    def run(
        self, operator: partial[Any], plain: Callable[..., Any], work: str, tolerance: float
    ) -> Any:
        result = operator()
        seconds = min(timeit.repeat(operator, number=1, repeat=5))
        start = time.perf_counter()
        expected = plain(*operator.args)
        reference_seconds = time.perf_counter() - start
        pairs = (
            zip(result, expected, strict=True)
            if isinstance(result, tuple)
            else [(result, expected)]
        )
        agrees = all(
            a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance) for a, b in pairs
        )
        self.steps.append(Step(operator.func.__name__, work, seconds, reference_seconds, agrees))
        return result


def _make_pillars(scene: Scene) -> None:
    size, most = (PILLAR_SIDE, PILLAR_SIDE, POINT_RANGE[5] - POINT_RANGE[2]), len(scene.points)
    gather = partial(bevops.voxelize, scene.points, size, POINT_RANGE, PILLAR_POINTS, most)
    work = f"gather {len(scene.points):,} points into {PILLAR_SIDE} m pillars"
    _, scene.pillar_coords, scene.pillar_counts = scene.run(gather, reference.voxelize, work, 0)


def _thin_out(scene: Scene) -> None:
    locate = partial(bevops.voxel_coords, scene.points, [VOXEL_SIDE] * 3, POINT_RANGE)
    coords = scene.run(locate, reference.voxel_coords, f"find each point's {VOXEL_SIDE} m voxel", 0)
    average = partial(bevops.voxel_reduce, scene.points, coords, reduce="mean")
    work = "thin the sweep to one centroid for each voxel"
    scene.centroids = scene.run(average, reference.voxel_means, work, 2e-3)[0]


def _find_keypoints(scene: Scene) -> None:
    centroids, count = scene.centroids, min(KEYPOINTS, len(scene.centroids))
    sample = partial(bevops.farthest_point_sample, centroids, count)
    work = f"spread {count} keypoints over {len(centroids):,} centroids"
    scene.keypoints = centroids[scene.run(sample, reference.farthest_point_sample, work, 0)]
    assign = partial(bevops.knn, scene.keypoints, centroids, 1)
    scene.owners = scene.run(
        assign, reference.knn, "give each centroid to its nearest keypoint", 0
    )[1]
    link = partial(bevops.knn_graph, scene.keypoints, KEYPOINT_LINKS)
    scene.links = scene.run(
        link, reference.knn_graph, f"link each keypoint to {KEYPOINT_LINKS} others", 0
    )


def _group_obstacles(scene: Scene, heights: Floats) -> None:
    standing = scene.points[(heights > 0.35) & (heights < 2.2), :2]
    scene.obstacles = points = np.unique(np.round(standing / OBSTACLE_CELL), axis=0) * np.float32(
        OBSTACLE_CELL
    )
    search = partial(bevops.radius, points, points, NEIGHBOUR_RADIUS)
    edges = scene.run(
        search, reference.radius, f"link {len(points):,} obstacle points into objects", 0
    )
    scene.groups = objects.connected_groups(len(points), edges)


def _match_boxes(scene: Scene) -> None:
    scene.boxes = boxes = objects.vehicle_boxes(scene.obstacles, scene.groups)
    noise = np.random.default_rng(0).normal(0, [0.4, 0.4, 0.1, 0.1, 0.25], boxes.shape)
    scene.proposals = (boxes + noise).astype(np.float32)
    overlap = partial(bevops.boxes_overlap_bev, boxes, scene.proposals, mode="iou")
    scene.iou = scene.run(
        overlap, reference.box_iou, f"match {len(boxes)} fitted boxes to noisy proposals", 1e-5
    )


def _height_map(points: Floats, heights: Floats, cells: int) -> Floats:
    """[cells * cells, 2]: whether a point fell in the cell, and the highest one."""
    column, row = np.minimum((points[:, :2] + REACH) * cells / (2 * REACH), cells - 1).astype(int).T
    level = np.zeros((cells * cells, 2), np.float32)
    level[row * cells + column, 0] = 1
    np.maximum.at(level[:, 1], row * cells + column, np.minimum(heights, 3))
    return level


def _fill_map(scene: Scene, heights: Floats) -> None:
    """Each cell attends to a 3 x 3 kernel at two scales, which closes the gaps between rings."""
    sides = np.array([MAP_CELLS, MAP_CELLS // 2])
    value = np.concatenate([_height_map(scene.points, heights, side) for side in sides])[
        None, :, None
    ]
    cells = np.indices((MAP_CELLS, MAP_CELLS))[::-1].reshape(2, -1).T + 0.5
    kernel = np.indices((3, 3)).reshape(2, -1).T - 1
    locations = (cells[:, None, None] * (sides / MAP_CELLS)[:, None, None] + kernel)[
        None, :, None
    ].astype(np.float32)
    closeness = np.exp(-(kernel**2).sum(1)) * np.array([[3], [1]])
    weights = np.broadcast_to(
        (closeness / closeness.sum()).astype(np.float32), locations.shape[:-1]
    )
    levels = np.column_stack([sides, sides]), np.array([0, MAP_CELLS**2])
    attend = partial(bevops.geometric_kernel_attention, value, *levels, locations, weights)
    filled = scene.run(
        attend,
        reference.kernel_attention,
        f"fill a {MAP_CELLS} x {MAP_CELLS} height map from two scales",
        1e-5,
    )
    scene.filled_map = filled.reshape(1, MAP_CELLS, MAP_CELLS, 2).transpose(0, 3, 1, 2)


def _warp_map(scene: Scene) -> None:
    centres = (np.arange(MAP_CELLS) + 0.5) * 2 / MAP_CELLS - 1
    before = (centres + 1j * centres[:, None]) * np.exp(
        1j * np.radians(EGO_TURN)
    ) + EGO_ADVANCE / REACH
    grid = np.stack([before.real, before.imag], -1)[None].astype(np.float32)
    work = f"move the map {EGO_ADVANCE:g} m on and {EGO_TURN} degrees round"
    scene.warped_map = scene.run(
        partial(bevops.grid_sample, scene.filled_map, grid), reference.grid_sample, work, 2e-4
    )


def _prepare_attention(scene: Scene) -> None:
    """Patches of the new map are queries, and patches of the old one keys and values."""
    side, heads = MAP_CELLS // 4, 2
    now, before = (
        cells.reshape(heads, side, 4, side, 4)
        .transpose(1, 3, 0, 2, 4)
        .reshape(1, side**2, heads, 16)
        for cells in (scene.warped_map, scene.filled_map)
    )
    work = f"lay out {side**2:,} patches of both maps for attention"
    scene.run(partial(bevops.la_preprocess, now, before, before), reference.la_preprocess, work, 0)


def analyse(sweep: Floats) -> Scene:
    scene = Scene(sweep[np.abs(sweep[:, :2]).max(1) < REACH])
    if not len(scene.points):
        raise SweepError(
            f"expected metres from the sensor, but no point is within {REACH:g} m of it"
        )
    heights = objects.height_above_ground(scene.points)
    _make_pillars(scene)
    _thin_out(scene)
    _find_keypoints(scene)
    _group_obstacles(scene, heights)
    _match_boxes(scene)
    _fill_map(scene, heights)
    _warp_map(scene)
    _prepare_attention(scene)
    return scene
