"""The demo's six panels."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from bevops.demo.canvas import BACKGROUND, Canvas
from bevops.demo.reference import corners
from bevops.demo.scene import (
    EGO_ADVANCE,
    EGO_TURN,
    MAP_CELLS,
    NEIGHBOUR_RADIUS,
    PILLAR_POINTS,
    PILLAR_SIDE,
    REACH,
    Scene,
)
from bevops.sweeps import Floats

SIDE = 3 * MAP_CELLS
HEADER_ROWS = 64
TITLE_SIZE, TEXT_SIZE = 26, 19
FRAME = (90, 90, 90)
WHITE, GREY, DIM = (240, 240, 240), (165, 172, 185), (62, 68, 82)
GREEN, ORANGE = (90, 225, 130), (255, 160, 60)
GROUP_COLOURS = np.array(
    [
        GREEN,
        ORANGE,
        (90, 170, 255),
        (255, 105, 150),
        (240, 225, 90),
        (180, 140, 255),
        (80, 225, 225),
    ]
)
SCALE_COLOURS = np.array([(40, 70, 120), (50, 185, 165), (245, 220, 80), (255, 115, 70)])


def _finish(canvas: Canvas, title: str, caption: str) -> Image.Image:
    """Adds the vehicle, a scale, a header and a frame."""
    canvas.outline([1.3, -0.8 + 0.7j, -0.8 - 0.7j], WHITE, 2)
    canvas.outline([complex(2 - REACH, 1.5 - REACH), complex(12 - REACH, 1.5 - REACH)], WHITE, 2)
    canvas.label(complex(15.5 - REACH, 1.5 - REACH), "10 m", WHITE, TEXT_SIZE)
    panel = Image.new("RGB", (SIDE, HEADER_ROWS + SIDE), BACKGROUND)
    panel.paste(canvas.image, (0, HEADER_ROWS))
    pen = ImageDraw.Draw(panel)
    pen.text((12, 4), title, WHITE, font_size=TITLE_SIZE)
    pen.text((12, 37), caption, GREY, font_size=TEXT_SIZE)
    return ImageOps.expand(panel, 1, FRAME)


def _with_points(scene: Scene) -> Canvas:
    canvas = Canvas(SIDE, REACH)
    canvas.dots(scene.points[:, :2] @ [1, 1j], DIM)
    return canvas


def _from_blue_to_orange(shares: Floats) -> Floats:
    stops = np.linspace(0, 1, len(SCALE_COLOURS))
    return np.stack([np.interp(shares, stops, channel) for channel in SCALE_COLOURS.T], -1)


def _pillars(scene: Scene) -> Image.Image:
    canvas = Canvas(SIDE, REACH)
    # Each square hangs from just inside its top left corner.
    places = (scene.pillar_coords[:, 1:] + [0.95, 0.05]) * PILLAR_SIDE - REACH
    side = round(SIDE * PILLAR_SIDE / (2 * REACH)) - 1
    canvas.dots(places @ [1j, 1], _from_blue_to_orange(scene.pillar_counts / PILLAR_POINTS), side)
    return _finish(
        canvas, "voxelize", f"pillars, from blue at 1 point to orange at {PILLAR_POINTS}"
    )


def _keypoints(scene: Scene) -> Image.Image:
    canvas = Canvas(SIDE, REACH)
    colours = 0.55 * GROUP_COLOURS[scene.owners % len(GROUP_COLOURS)]
    canvas.dots(scene.centroids[:, :2] @ [1, 1j], colours, 2)
    places = scene.keypoints[:, :2] @ [1, 1j]
    for link in places[scene.links.T]:
        canvas.outline(list(link), GREY)
    canvas.dots(places + complex(-0.2, 0.2), WHITE, 5)
    return _finish(
        canvas, "farthest_point_sample, knn", "keypoints, their links and their nearest voxels"
    )


def _neighbours(scene: Scene) -> Image.Image:
    canvas = _with_points(scene)
    ranks = np.unique(scene.groups, return_inverse=True)[1]
    canvas.dots(scene.obstacles @ [1, 1j], GROUP_COLOURS[ranks % len(GROUP_COLOURS)], 2)
    return _finish(canvas, "radius", f"neighbours within {NEIGHBOUR_RADIUS} m share a colour")


def _boxes(scene: Scene) -> Image.Image:
    canvas = _with_points(scene)
    for box, overlaps in zip(scene.boxes, scene.iou, strict=True):
        top = max(corner.imag for corner in corners(box))
        canvas.label(complex(box[0], top + 1.6), f"{overlaps.max():.2f}", WHITE, TEXT_SIZE)
    for box, proposal in zip(scene.boxes, scene.proposals, strict=True):
        canvas.outline(corners(proposal), ORANGE, 2)
        canvas.outline(corners(box), GREEN, 2)
    return _finish(canvas, "boxes_overlap_bev", "IoU of green objects and orange proposals")


def _map(cells: Floats) -> Canvas:
    seen, heights = cells[0, :, ::-1]
    colours = _from_blue_to_orange(heights / np.maximum(seen, 1e-3) / 3)
    opacity = np.minimum(4 * seen, 1)[..., None]
    canvas = Canvas(SIDE, REACH)
    shown = opacity * colours + (1 - opacity) * BACKGROUND
    canvas.fill(shown)
    return canvas


def draw(scene: Scene) -> bytes:
    """The picture, as the bytes of a PNG file."""
    filled = _finish(
        _map(scene.filled_map),
        "geometric_kernel_attention",
        "height map, from blue at 0 m to orange at 3 m",
    )
    warped = _finish(
        _map(scene.warped_map),
        "grid_sample",
        f"the map after {EGO_ADVANCE:g} m and a {EGO_TURN} degree left turn",
    )
    panels = _pillars(scene), _keypoints(scene), _neighbours(scene), _boxes(scene), filled, warped
    width, height = filled.size
    sheet = Image.new("RGB", (3 * width, 2 * height))
    for panel, (row, column) in zip(panels, np.ndindex(2, 3), strict=True):
        sheet.paste(panel, (column * width, row * height))
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()
