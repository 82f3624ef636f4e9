import pytest
import torch
from torch.testing import assert_close
from workloads import POINTPILLARS, PointPillars

DYNAMIC_PILLARS = "dynamic_voxelization/pointpillars_dv_secfpn_8xb6-160e_kitti-3d-car.py"


@pytest.mark.parametrize("config", [POINTPILLARS, DYNAMIC_PILLARS], ids=["hard", "dynamic"])
def test_pointpillars_detects_and_trains(sweep, config):
    from mmengine.optim import OptimWrapper

    workload = PointPillars(sweep, config)
    found = workload.infer()
    assert len(found["boxes"]) > 1
    assert found["boxes"].isfinite().all()

    model = workload.model.train()
    first_layer = next(model.voxel_encoder.parameters())
    untrained = first_layer.detach().clone()
    optimizer = OptimWrapper(torch.optim.SGD(model.parameters(), lr=1e-3))
    loss = model.train_step(workload.batch(), optimizer)["loss"]
    assert not first_layer.equal(untrained)
    with torch.no_grad():
        assert workload.loss() < loss


def test_a_pointnet_backbone_trains(sweep):
    from mmdet3d.models.backbones import PointNet2SASSG

    backbone = PointNet2SASSG(4, num_points=(256, 128, 64, 32), radius=(1, 2, 4, 8))
    features = backbone(sweep[torch.randperm(len(sweep))[:4000]].view(2, 2000, 4))["fp_features"]
    assert features[-1].shape == (2, 256, 128)
    features[-1].square().mean().backward()
    assert all(weight.grad.any() for weight in backbone.parameters())


def test_its_own_scatter_layer_matches_the_adapter():
    from bevops.compat.mmcv import DynamicScatter
    from mmdet3d.models.data_preprocessors.voxelize import DynamicScatter3D

    features, coords = torch.randn(200, 5, requires_grad=True), torch.randint(-1, 3, (200, 3)).int()
    results = []
    for kind in (DynamicScatter3D, DynamicScatter):
        voxels, cells = kind([1, 1, 1], [0, 0, 0, 3, 3, 3], False)(features, coords)
        results.append((voxels, cells, torch.autograd.grad(voxels.square().sum(), features)))
    assert_close(*results)


def test_boxes_find_their_points_and_overlaps():
    from mmdet3d.structures import LiDARInstance3DBoxes

    boxes = LiDARInstance3DBoxes([[0, 0, 0, 4, 1, 2, torch.pi / 4], [9, 0, 0, 2, 2, 2, 0]])
    points = torch.tensor([[1, 1, 1.5], [1, -1, 1.5], [9, 0, 0.5], [9, 0, -0.5]])
    assert boxes.points_in_boxes_part(points).tolist() == [0, -1, 1, -1]
    assert_close(LiDARInstance3DBoxes.overlaps(boxes, boxes), torch.eye(2))
