"""Models from their own unmodified checkouts predict, and take a training step."""

import pytest

SPARSE = "backbone_3d.conv_input"
# Each configuration, with parts that learn only if gradients pass through the operators.
OPENPCDET = {
    "kitti_models/second": [SPARSE],
    "waymo_models/centerpoint": [SPARSE],
    "kitti_models/pv_rcnn": [SPARSE, "pfe.SA_layers", "roi_head.roi_grid_pool_layer"],
    "kitti_models/pointpillar": ["vfe"],
    "kitti_models/PartA2": [SPARSE, "roi_head.conv_rpn"],
    "kitti_models/pointrcnn": ["backbone_3d.SA_modules.0", "roi_head.SA_modules"],
    "kitti_models/voxel_rcnn_car": [SPARSE, "roi_head.roi_grid_pool_layers"],
    "nuscenes_models/cbgs_voxel0075_voxelnext": [SPARSE],
    "waymo_models/dsvt_pillar": ["vfe", "backbone_3d"],
}
MAPTR = {
    "r50_24e": ["img_backbone"],
    "r50_24e_bevpool": ["img_backbone"],
    "fusion_24e": ["img_backbone", "lidar_modal_extractor.backbone.conv_input"],
}


@pytest.mark.parametrize("name", OPENPCDET)
def test_openpcdet(checkout, run, name):
    root = checkout("openpcdet")
    arguments = f"cfgs/{name}.yaml", *OPENPCDET[name]
    assert "trained" in run("openpcdet.py", *arguments, folder=root / "tools", imports=[root])


def test_bevformer_tiny(checkout, run):
    imports = [checkout(name) for name in ("bevformer", "mmdetection3d", "detectron2")]
    arguments = "projects/configs/bevformer/bevformer_tiny.py", "img_backbone"
    assert "trained" in run("bevformer.py", *arguments, folder=imports[0], imports=imports)


@pytest.mark.parametrize("name", MAPTR)
def test_maptr_tiny(checkout, run, name):
    root = checkout("maptr")
    arguments = f"projects/configs/maptr/maptr_tiny_{name}.py", *MAPTR[name]
    imports = [root, root / "mmdetection3d"]
    assert "trained" in run("bevformer.py", *arguments, folder=root, imports=imports)


@pytest.mark.parametrize("name", ["bevdet", "sparse4d"])
def test_models_of_mmcv_1_7(checkout, run, name):
    imports = [checkout(name), checkout("mmcv-1.7")]
    assert "trained" in run(f"{name}.py", folder=imports[0], imports=imports)


def test_qcnet(checkout, run):
    root = checkout("qcnet")
    assert "trained" in run("qcnet.py", folder=root, imports=[root])
