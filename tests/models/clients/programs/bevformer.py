"""bevformer.py CONFIG PART ...: BEVFormer, or MapTR, which descends from it."""

import sys

import harness
import numpy as np
import projects.mmdet3d_plugin  # noqa: F401  It registers the models.
import rig
import torch
from mmcv import Config
from mmdet3d.core import LiDARInstance3DBoxes
from mmdet3d.models import build_model
from shapely.geometry import LineString


def metadata(frame):
    return {
        "lidar2img": list(rig.LENS @ rig.TO_CAMERAS),
        "camera2ego": list(np.linalg.inv(rig.TO_CAMERAS)),
        "camera_intrinsics": [rig.LENS] * rig.CAMERAS,
        "img_aug_matrix": [np.eye(4)] * rig.CAMERAS,
        "lidar2ego": np.eye(4),
        "img_shape": [(rig.HEIGHT, rig.WIDTH, 3)] * rig.CAMERAS,
        "can_bus": np.full(18, 0.1 * frame),
        "scene_token": "street",
        "prev_bev_exists": frame > 0,
        "box_type_3d": LiDARInstance3DBoxes,
    }


def sweeps():
    """Longer along y than the range is along x, so that the order of coordinates matters."""
    return [(torch.rand(500, 5) - 0.5) * torch.tensor([28, 58, 4, 1, 1])]


def truth():
    if config.model.type == "BEVFormer":
        return LiDARInstance3DBoxes(rig.CARS, box_dim=9)
    from projects.mmdet3d_plugin.datasets.nuscenes_map_dataset import LiDARInstanceLines

    lanes = [LineString([(x, -20), (x, 0), (x + 1, 20)]) for x in (-2, 2)]
    return LiDARInstanceLines(lanes, fixed_num=config.fixed_ptsnum_per_gt_line, patch_size=(60, 30))


def loss():
    frames = range(config.queue_length)
    losses = model(
        img=rig.images(1, len(frames)),
        img_metas=[{frame: metadata(frame) for frame in frames}],
        points=sweeps(),
        gt_bboxes_3d=[truth()],
        gt_labels_3d=[rig.LABELS],
    )
    return sum(losses.values())


harness.start()
config = Config.fromfile(sys.argv[1])
config.model.pretrained = None
model = build_model(config.model)
model.init_weights()
model.eval()
lidar = {"points": [sweeps()]} if "lidar_encoder" in config.model else {}
with torch.no_grad():
    for frame in range(2):
        inputs = {"img": [rig.images(1)], "img_metas": [[metadata(frame)]], **lidar}
        result = model(return_loss=False, **inputs)[0]["pts_bbox"]
        boxes = getattr(result["boxes_3d"], "tensor", result["boxes_3d"])
        harness.require_finite(boxes, result["scores_3d"])
harness.train_one_step(model, loss, sys.argv[2:])
