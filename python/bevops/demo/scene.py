"""Puts operators to work on a sweep."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

import bevops
from bevops.demo import objects, reference
from bevops.demo.steps import Steps
from bevops.sweeps import Floats
from bevops.sweeps.errors import SweepError

REACH = 30.0  # metres from the sensor to the edge of the map
MAP_CELLS = 200
POINT_RANGE = (-REACH, -REACH, -6.0, REACH, REACH, 6.0)
PILLAR_SIDE, PILLAR_POINTS = 0.6, 32
VOXEL_SIDE = 0.3
KEYPOINTS, KEYPOINT_LINKS = 150, 3
NEIGHBOUR_RADIUS = 0.6
OBSTACLE_CELL = 0.15
EGO_ADVANCE, EGO_TURN = 6.0, 25  # metres and degrees


@dataclass
class Scene:
    points: Floats
    steps: Steps = field(default_factory=Steps)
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


def _make_pillars(scene: Scene) -> None:
    size, most = (PILLAR_SIDE, PILLAR_SIDE, POINT_RANGE[5] - POINT_RANGE[2]), len(scene.points)
    gather = partial(bevops.voxelize, scene.points, size, POINT_RANGE, PILLAR_POINTS, most)
    work = f"gather {len(scene.points):,} points into {PILLAR_SIDE} m pillars"
    _, scene.pillar_coords, scene.pillar_counts = scene.steps.run(gather, reference.voxelize, work)


def _thin_out(scene: Scene) -> None:
    locate = partial(bevops.voxel_coords, scene.points, [VOXEL_SIDE] * 3, POINT_RANGE)
    work = f"find each point's {VOXEL_SIDE} m voxel"
    coords = scene.steps.run(locate, reference.voxel_coords, work)
    average = partial(bevops.voxel_reduce, scene.points, coords, reduce="mean")
    work = "thin the sweep to one centroid for each voxel"
    scene.centroids = scene.steps.run(average, reference.voxel_means, work, 2e-3)[0]


def _find_keypoints(scene: Scene) -> None:
    centroids, count = scene.centroids, min(KEYPOINTS, len(scene.centroids))
    sample = partial(bevops.farthest_point_sample, centroids, count)
    work = f"spread {count} keypoints over {len(centroids):,} centroids"
    scene.keypoints = centroids[scene.steps.run(sample, reference.farthest_point_sample, work)]
    assign = partial(bevops.knn, scene.keypoints, centroids, 1)
    work = "give each centroid to its nearest keypoint"
    scene.owners = scene.steps.run(assign, reference.knn, work)[1]
    link = partial(bevops.knn_graph, scene.keypoints, KEYPOINT_LINKS)
    work = f"link each keypoint to {KEYPOINT_LINKS} others"
    scene.links = scene.steps.run(link, reference.knn_graph, work)


def _group_obstacles(scene: Scene, heights: Floats) -> None:
    standing = scene.points[(heights > 0.35) & (heights < 2.2), :2]
    cells = np.unique(np.round(standing / OBSTACLE_CELL), axis=0)
    scene.obstacles = points = cells * np.float32(OBSTACLE_CELL)
    search = partial(bevops.radius, points, points, NEIGHBOUR_RADIUS)
    work = f"link {len(points):,} obstacle points into objects"
    edges = scene.steps.run(search, reference.radius, work)
    scene.groups = objects.connected_groups(len(points), edges)


def _match_boxes(scene: Scene) -> None:
    scene.boxes = boxes = objects.vehicle_boxes(scene.obstacles, scene.groups)
    noise = np.random.default_rng(0).normal(0, [0.4, 0.4, 0.1, 0.1, 0.25], boxes.shape)
    scene.proposals = (boxes + noise).astype(np.float32)
    overlap = partial(bevops.boxes_overlap_bev, boxes, scene.proposals, mode="iou")
    work = f"match {len(boxes)} fitted boxes to noisy proposals"
    scene.iou = scene.steps.run(overlap, reference.box_iou, work, 1e-5)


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
    pyramid = np.concatenate([_height_map(scene.points, heights, side) for side in sides])
    levels = np.column_stack([sides, sides]), np.array([0, MAP_CELLS**2])
    cells = np.indices((MAP_CELLS, MAP_CELLS))[::-1].reshape(2, -1).T + 0.5
    kernel = np.indices((3, 3)).reshape(2, -1).T - 1
    pixels = cells[:, None, None] * (sides / MAP_CELLS)[:, None, None] + kernel
    closeness = np.exp(-(kernel**2).sum(1)) * np.array([[3], [1]])
    shares = (closeness / closeness.sum()).astype(np.float32)

    # One batch element and one head.
    value, locations = pyramid[None, :, None], pixels[None, :, None].astype(np.float32)
    weights = np.broadcast_to(shares, locations.shape[:-1])
    attend = partial(bevops.geometric_kernel_attention, value, *levels, locations, weights)
    work = f"fill a {MAP_CELLS} x {MAP_CELLS} height map from two scales"
    filled = scene.steps.run(attend, reference.kernel_attention, work, 1e-5)
    scene.filled_map = filled.reshape(1, MAP_CELLS, MAP_CELLS, 2).transpose(0, 3, 1, 2)


def _warp_map(scene: Scene) -> None:
    centres = (np.arange(MAP_CELLS) + 0.5) * 2 / MAP_CELLS - 1
    turn = np.exp(1j * np.radians(EGO_TURN))
    before = (centres + 1j * centres[:, None]) * turn + EGO_ADVANCE / REACH
    grid = np.stack([before.real, before.imag], -1)[None].astype(np.float32)
    warp = partial(bevops.grid_sample, scene.filled_map, grid)
    work = f"move the map {EGO_ADVANCE:g} m on and {EGO_TURN} degrees round"
    scene.warped_map = scene.steps.run(warp, reference.grid_sample, work, 2e-4)


def _prepare_attention(scene: Scene) -> None:
    """Patches of the new map are queries, and patches of the old one keys and values."""
    side, heads = MAP_CELLS // 4, 2
    now, before = (
        cells.reshape(heads, side, 4, side, 4)
        .transpose(1, 3, 0, 2, 4)
        .reshape(1, side**2, heads, 16)
        for cells in (scene.warped_map, scene.filled_map)
    )
    prepare = partial(bevops.la_preprocess, now, before, before)
    work = f"lay out {side**2:,} patches of both maps for attention"
    scene.steps.run(prepare, reference.la_preprocess, work)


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
