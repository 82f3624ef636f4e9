"""Sparse4D v3 with ResNet-50."""

import harness
import numpy as np
import projects.mmdet3d_plugin  # noqa: F401  It registers the models.
import rig
import torch
from mmcv import Config
from mmdet.models import build_detector
from mmdet.models.losses import focal_loss


def inputs(frame):
    pose = {"T_global": np.eye(4), "T_global_inv": np.eye(4), "instance_id": np.arange(2)}
    return {
        "img": rig.images(1),
        "img_metas": [pose],
        "timestamp": torch.tensor([frame / 2]),
        "projection_mat": torch.tensor(rig.LENS @ rig.TO_CAMERAS).float()[None],
        "image_wh": torch.tensor([rig.WIDTH, rig.HEIGHT]).float().expand(1, rig.CAMERAS, 2),
    }


def loss():
    return sum(model(**inputs(9), gt_bboxes_3d=[rig.CARS], gt_labels_3d=[rig.LABELS]).values())


def as_on_a_gpu(self, pred, target, weight=None, avg_factor=None):
    """mmdetection calls mmcv only for CUDA tensors, and its own code refuses negative labels."""
    options = self.gamma, self.alpha, self.reduction, avg_factor
    return self.loss_weight * focal_loss.sigmoid_focal_loss(pred, target, weight, *options)


harness.start()
focal_loss.FocalLoss.forward = as_on_a_gpu
config = Config.fromfile("projects/configs/sparse4dv3_temporal_r50_1x8_bs6_256x704.py").model
assert config.use_deformable_func
config.img_backbone.pretrained = None
# The repository clusters its anchors from the data set.
anchors = np.random.uniform(-1, 1, (900, 11)) * [30, 30, *[1] * 9]
config.head.instance_bank.anchor = anchors.tolist()
model = build_detector(config)
model.init_weights()
model.eval()
with torch.no_grad():
    for frame in range(2):
        harness.require_finite(model(**inputs(frame))[0]["img_bbox"]["boxes_3d"])
harness.train_one_step(model, loss, ["img_backbone"])
