"""A model from each folder of mmdetection3d's packaged configs predicts and takes a training step.

The weights are random, so this shows that no operator is missing, and says nothing of accuracy.
"""

from unittest import mock

import pytest
import torch
from scenes import Scene
from workloads import Mmdet3d, packaged_configs

KITTI, NUSCENES = Scene(), Scene(has_velocity=True)
SWEEPS = Scene(columns=5, has_velocity=True)
ROOM, COLOURED_ROOM = Scene("Depth"), Scene("Depth", 9, 1024)
WHOLE_ROOM = {"test_cfg.mode": "whole"}

# A pattern for one config, its input, and what makes it quicker.
MODELS = [
    ("3dssd/*", Scene(points=6000), {}),
    ("centerpoint/*pillar02_second_secfpn_head-dcn_8*", SWEEPS, {}),
    ("centerpoint/*voxel01_second_secfpn_8*", SWEEPS, {}),
    ("cylinder3d/*4xb4-3x*", Scene(points=1000), {}),
    ("dgcnn/*area5*", COLOURED_ROOM, WHOLE_ROOM),
    ("dynamic_voxelization/second_dv_secfpn_8xb6*", KITTI, {}),
    ("fcos3d/*mono3d.py", Scene("Camera", 0, has_velocity=True, cameras=1), {}),
    ("free_anchor/pointpillars_hv_fpn*", NUSCENES, {}),
    ("groupfree3d/groupfree3d_head-L6*", Scene("Depth", 3), {}),
    ("imvotenet/*stage2*", Scene("Depth", cameras=1), {}),
    ("imvoxelnet/*kitti*", Scene(columns=0, cameras=1), {"n_voxels": [36, 40, 12]}),
    ("imvoxelnet/*sunrgbd*", Scene("Depth", 0, cameras=1), {"n_voxels": [20, 20, 8]}),
    (
        "mvfcos3d/*dcn_8xb2*",
        Scene(columns=0, cameras=5, image=(64, 96)),
        {"voxel_size": (4, 4, 0.5)},
    ),
    ("mvxnet/*", Scene(cameras=1), {}),
    (
        "nuimages/mask-rcnn_r50_fpn_1x_nuim.py",
        Scene(columns=0, cameras=1),
        {"test_cfg.rpn.max_per_img": 50, "train_cfg.rcnn.sampler.num": 32},
    ),
    ("paconv/*ssg-cuda*", COLOURED_ROOM, WHOLE_ROOM),
    ("parta2/*kitti-3d-car*", KITTI, {"train_cfg.rcnn.sampler.num": 8, "test_cfg.rpn.nms_post": 8}),
    ("pgd/*kitti*", Scene("Camera", 0, cameras=1), {}),
    (
        "point_rcnn/*",
        Scene(points=6000),
        {"train_cfg.rcnn.sampler.num": 16, "test_cfg.rpn.nms_cfg.nms_post": 16},
    ),
    ("pointnet2/*ssg*s3dis*", COLOURED_ROOM, WHOLE_ROOM),
    ("pointpillars/*secfpn_8xb6-160e_kitti-3d-car*", KITTI, {}),
    ("pv_rcnn/*", KITTI, {"train_cfg.rcnn.sampler.num": 16, "test_cfg.rpn.nms_post": 16}),
    ("regnet/*400mf_fpn*4-2x_nus*", NUSCENES, {}),
    ("sassd/*", KITTI, {}),
    ("second/*secfpn_8xb6-80e_kitti-3d-car*", KITTI, {}),
    ("smoke/*", Scene("Camera", 0, cameras=1), {}),
    ("ssn/ssn_hv_secfpn*nus*", NUSCENES, {}),
    ("votenet/*iouloss*", ROOM, {}),
]
LEFT_OUT = {
    "_base_": "holds parts of configs",
    "benchmark": "repeats other folders' models",
    "fcaf3d": "needs MinkowskiEngine",
    "h3dnet": "its head changes a ReLU's result in place, which autograd refuses",
    "minkunet": "needs spconv's adapter, which would take over from mmcv's sparse layers here",
    "monoflex": "has no config",
    "spvcnn": "needs torchsparse",
}


class SeeminglyOnGpu(torch.Tensor):
    is_cuda = True
    __torch_function__ = torch._C._disabled_torch_function_impl


@pytest.fixture
def _gpu_focal_loss(monkeypatch):
    """mmdetection calls mmcv's focal loss only for CUDA tensors."""
    from mmdet.models.losses import FocalLoss

    forward = FocalLoss.forward

    def on_gpu(self, pred, *arguments, **keywords):
        with mock.patch("torch.cuda.is_available", return_value=True):
            return forward(self, pred.as_subclass(SeeminglyOnGpu), *arguments, **keywords)

    monkeypatch.setattr(FocalLoss, "forward", on_gpu)


def test_every_folder_is_accounted_for():
    folders = {path.parent.name for path in packaged_configs().glob("*/*.py")}
    assert folders - LEFT_OUT.keys() == {pattern.partition("/")[0] for pattern, *_ in MODELS}


@pytest.mark.usefixtures("_gpu_focal_loss")
@pytest.mark.parametrize(("pattern", "scene", "changes"), MODELS, ids=[each[0] for each in MODELS])
def test_a_model_predicts_and_trains(sweep, pattern, scene, changes):
    (config,) = packaged_configs().glob(pattern.removesuffix(".py") + ".py")
    workload = Mmdet3d(sweep, config, scene, changes)
    assert all(each.isfinite().all() for each in workload.infer().values())
    results = workload.train()
    assert all(each.isfinite().all() for each in results.values())
    del results["loss"]
    assert any(gradient.any() for gradient in results.values())


def test_the_focal_loss_of_the_gpu_branch_equals_that_of_the_cpu_branch():
    from mmdet.models.losses import focal_loss

    logits, target = torch.randn(50, 3, requires_grad=True), torch.randint(4, (50,))
    options = {"weight": torch.rand(50), "gamma": 1.5, "alpha": 0.3, "avg_factor": 7}
    losses = (
        focal_loss.sigmoid_focal_loss(logits, target, **options),
        focal_loss.py_sigmoid_focal_loss(logits, torch.eye(4)[target, :3], **options),
    )
    torch.testing.assert_close(*[(each, torch.autograd.grad(each, logits)) for each in losses])
