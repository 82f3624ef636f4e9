"""BEVDet with ResNet-50."""

import harness
import rig
import torch
from mmcv import Config
from mmdet3d.core import LiDARInstance3DBoxes
from mmdet3d.models import build_model


def inputs():
    def for_each_camera(matrix):
        return torch.as_tensor(matrix).float().expand(1, rig.CAMERAS, -1, -1).contiguous()

    poses = for_each_camera(rig.TO_CAMERAS).inverse(), for_each_camera(torch.eye(4))
    lens = for_each_camera(rig.LENS[:3, :3]), for_each_camera(torch.eye(3))
    return [rig.images(1), *poses, *lens, torch.zeros(1, rig.CAMERAS, 3), torch.eye(4)[None]]


def loss():
    truth = {
        "gt_bboxes_3d": [LiDARInstance3DBoxes(rig.CARS, box_dim=9)],
        "gt_labels_3d": [rig.LABELS],
    }
    return sum(model(img_inputs=inputs(), img_metas=METADATA, **truth).values())


METADATA = [{"box_type_3d": LiDARInstance3DBoxes}]
harness.start()
config = Config.fromfile("configs/bevdet/bevdet-r50.py").model
config.img_backbone.pretrained = None
config.img_view_transformer.input_size = rig.HEIGHT, rig.WIDTH
config.pts_bbox_head.bbox_coder.score_threshold = config.test_cfg.pts.score_threshold = 0.0
model = build_model(config)
model.init_weights()
model.eval()
with torch.no_grad():
    (result,) = model(return_loss=False, img_inputs=[inputs()], img_metas=[METADATA])
harness.require_finite(result["pts_bbox"]["boxes_3d"].tensor)
harness.train_one_step(model, loss, ["img_backbone", "img_view_transformer"])
