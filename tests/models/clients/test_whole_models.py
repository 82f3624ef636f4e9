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


@pytest.mark.parametrize("name", OPENPCDET)
def test_openpcdet(checkout, run, name):
    root = checkout("openpcdet")
    arguments = f"cfgs/{name}.yaml", *OPENPCDET[name]
    assert "trained" in run("openpcdet.py", *arguments, folder=root / "tools", imports=[root])


def test_bevformer_tiny(checkout, run):
    imports = [checkout(name) for name in ("bevformer", "mmdetection3d", "detectron2")]
    config = "projects/configs/bevformer/bevformer_tiny.py"
    assert "trained" in run("cameras.py", config, folder=imports[0], imports=imports)


def test_maptr_tiny(checkout, run):
    root = checkout("maptr")
    config = "projects/configs/maptr/maptr_tiny_r50_24e.py"
    imports = [root, root / "mmdetection3d"]
    assert "trained" in run("cameras.py", config, folder=root, imports=imports)


def test_qcnet(checkout, run):
    root = checkout("qcnet")
    assert "trained" in run("qcnet.py", folder=root, imports=[root])
