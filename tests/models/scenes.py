"""A small annotated scene, in the form that any of mmdetection3d's models takes."""

import math
from dataclasses import dataclass

import numpy as np
import torch

# Two objects ahead of the sensor, as (forward, left, up to the bottom, length, width, height, yaw).
OBJECTS = torch.tensor(
    [[11, 3.4, -1.8, 4.6, 1.9, 1.6, 0.05], [19, -2.5, -1.8, 4.6, 1.9, 1.6, -0.5]]
)
INDOOR_SCALE = 0.2


@dataclass(frozen=True)
class Scene:
    frame: str = "LiDAR"  # or Depth, for rooms, or Camera
    columns: int = 4  # of each point; 0 for no points
    points: int = 4096
    has_velocity: bool = False
    cameras: int = 0
    image: tuple[int, int] = (128, 192)

    def batch(self, sweep):
        from mmdet3d.structures import Det3DDataSample, PointData, get_box_type
        from mmengine.structures import InstanceData

        torch.manual_seed(0)
        boxes, xyz, owners = self._objects_and_points(sweep)
        kind, mode = get_box_type(self.frame)
        sample = Det3DDataSample(metainfo={"box_type_3d": kind, "box_mode_3d": mode})
        labels = torch.zeros(len(boxes), dtype=torch.long)
        sample.eval_ann_info = None
        sample.gt_instances_3d = InstanceData(bboxes_3d=boxes.convert_to(mode), labels_3d=labels)
        background = 18 if self.frame == "Depth" and self.columns <= 4 else 1
        classes = torch.where(owners < len(boxes), 0, background)
        sample.gt_pts_seg = PointData(pts_instance_mask=owners, pts_semantic_mask=classes)
        inputs = {}
        if self.columns:
            inputs["points"] = [torch.cat([xyz, torch.rand(len(xyz), self.columns - 3)], 1)]
        if self.cameras:
            images = 255 * torch.rand(self.cameras, 3, *self.image)
            inputs["img"] = [images.squeeze(0)]
            self._photograph(sample, boxes)
        return {"inputs": inputs, "data_samples": [sample]}

    def _objects_and_points(self, sweep):
        """A quarter of the points fill the objects, and the rest are the sweep's, around them."""
        from mmdet3d.structures import LiDARInstance3DBoxes

        owners = torch.randint(4 * len(OBJECTS), (self.points,)).clamp(max=len(OBJECTS))
        near = sweep[(sweep[:, 0] > 2) & (sweep[:, 0] < 25) & (sweep[:, 1].abs() < 10), :3]
        xyz = near[torch.randint(len(near), (self.points,))]
        for number, box in enumerate(OBJECTS):
            cos, sin = math.cos(box[6]), math.sin(box[6])
            turn = torch.tensor([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
            local = (torch.rand(self.points, 3) - torch.tensor([0.5, 0.5, 0])) * box[3:6]
            xyz = torch.where(owners[:, None] == number, local @ turn + box[:3], xyz)
        rows = torch.nn.functional.pad(OBJECTS, (0, 2 * self.has_velocity), value=0.1)
        boxes = LiDARInstance3DBoxes(rows, box_dim=rows.shape[1])
        if self.frame == "Depth":  # whose axes are right, forward and up
            boxes.scale(INDOOR_SCALE)
            xyz = INDOOR_SCALE * torch.stack([-xyz[:, 1], xyz[:, 0], xyz[:, 2]], 1)
        return boxes, xyz, owners

    def _photograph(self, sample, boxes):
        """The cameras look all round from the sensor, and the first looks ahead."""
        from mmdet.structures.mask import BitmapMasks
        from mmdet3d.structures import Box3DMode, points_cam2img
        from mmengine.structures import InstanceData

        height, width = self.image
        lens = np.float32([[width, 0, width / 2, 0], [0, width, height / 2, 0], *np.eye(4)[2:]])
        headings = np.linspace(0, 2 * np.pi, self.cameras, endpoint=False)
        poses = np.float32([_pose(heading) for heading in headings])
        sample.set_metainfo(
            dict.fromkeys(("img_shape", "ori_shape", "pad_shape", "input_shape"), self.image)
            | {
                "scale_factor": (1.0, 1.0) if self.cameras == 1 else [1.0] * self.cameras,
                "cam2img": lens if self.cameras == 1 else np.stack([lens] * self.cameras),
                "lidar2img": (lens @ poses).squeeze(),
                "lidar2cam": poses,
                "ori_cam2img": np.stack([lens] * self.cameras),
                "depth2img": (lens @ np.float32(_pose(np.pi / 2)))[:3, :3],
                "trans_mat": np.float32(np.diag([0.25, 0.25, 1])),
                "affine_aug": False,
                "num_views": self.cameras,
                "num_ref_frames": 0,
            }
        )
        seen, truth = boxes.convert_to(Box3DMode.CAM), sample.gt_instances_3d
        truth.centers_2d = points_cam2img(seen.gravity_center, lens)
        truth.depths, truth.attr_labels = seen.gravity_center[:, 2], truth.labels_3d
        corners = points_cam2img(seen.corners, lens)
        sample.gt_instances = InstanceData(
            bboxes=torch.cat([corners.amin(1), corners.amax(1)], 1),
            labels=truth.labels_3d,
            masks=BitmapMasks(np.ones((len(boxes), *self.image), np.uint8), *self.image),
        )


def _pose(heading):
    """From the sensor's axes to a camera's, which are right, down and forward."""
    forward, down = np.array([math.cos(heading), math.sin(heading), 0]), np.array([0, 0, -1])
    pose = np.eye(4)
    pose[:3, :3] = np.cross(down, forward), down, forward
    return pose
