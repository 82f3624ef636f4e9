"""cameras.py CONFIG: BEVFormer or MapTR, on six small images."""

import sys

import harness
import numpy as np
import projects.mmdet3d_plugin  # noqa: F401  It registers the models.
import torch
from mmcv import Config
from mmdet3d.core import LiDARInstance3DBoxes
from mmdet3d.models import build_model
from shapely.geometry import LineString

HEIGHT, WIDTH, CAMERAS = 96, 160, 6


def metadata(frame):
    lens = np.array([[80, 0, WIDTH / 2, 0], [0, 80, HEIGHT / 2, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    yaws = np.arange(CAMERAS) * 2 * np.pi / CAMERAS
    poses = [
        [[sin, -cos, 0, 0], [0, 0, -1, 0], [cos, sin, 0, 0], [0, 0, 0, 1]]
        for cos, sin in zip(np.cos(yaws), np.sin(yaws), strict=True)
    ]
    return {
        "lidar2img": list(lens @ poses),
        "img_shape": [(HEIGHT, WIDTH, 3)] * CAMERAS,
        "can_bus": np.full(18, 0.1 * frame),
        "scene_token": "street",
        "prev_bev_exists": frame > 0,
        "box_type_3d": LiDARInstance3DBoxes,
    }


def truth(config):
    if config.model.type == "BEVFormer":
        cars = [[8, 2, -1.7, 1.6, 3.9, 1.5, 0.1, 1, 0], [-6, -3, -1.7, 1.6, 3.9, 1.5, 1.5, 0, 1]]
        return LiDARInstance3DBoxes(torch.tensor(cars), box_dim=9)
    from projects.mmdet3d_plugin.datasets.nuscenes_map_dataset import LiDARInstanceLines

    lanes = [LineString([(x, -20), (x, 0), (x + 1, 20)]) for x in (-2, 2)]
    return LiDARInstanceLines(lanes, fixed_num=config.fixed_ptsnum_per_gt_line, patch_size=(60, 30))


def loss():
    frames = range(config.queue_length)
    losses = model(
        img=torch.randn(1, len(frames), CAMERAS, 3, HEIGHT, WIDTH),
        img_metas=[{frame: metadata(frame) for frame in frames}],
        gt_bboxes_3d=[truth(config)],
        gt_labels_3d=[torch.tensor([0, 1])],
    )
    return sum(losses.values())


harness.start()
config = Config.fromfile(sys.argv[1])
config.model.pretrained = None
model = build_model(config.model)
model.init_weights()
model.eval()
with torch.no_grad():
    for frame in range(2):
        images = torch.randn(1, CAMERAS, 3, HEIGHT, WIDTH)
        (result,) = model(return_loss=False, img=[images], img_metas=[[metadata(frame)]])
        boxes = result["pts_bbox"]["boxes_3d"]
        harness.require_finite(getattr(boxes, "tensor", boxes), result["pts_bbox"]["scores_3d"])
# The images reach the loss only through the attention of the encoder.
harness.train_one_step(model, loss, ["img_backbone", "pts_bbox_head.transformer.encoder"])
