"""The extension modules under each repository's own Python wrappers."""

LAYERS = "tests/test_models/test_common_modules"
MMDETECTION3D_TESTS = [
    f"{LAYERS}/test_pointnet_ops.py",
    f"{LAYERS}/test_pointnet_modules.py",
    f"{LAYERS}/test_roiaware_pool3d.py",
    f"{LAYERS}/test_paconv_ops.py",
    f"{LAYERS}/test_sparse_unet.py",
    f"{LAYERS}/test_middle_encoders.py",
    "tests/test_models/test_voxel_encoder/test_voxelize.py",
    "tests/test_models/test_voxel_encoder/test_dynamic_scatter.py",
    "tests/test_models/test_heads/test_roi_extractors.py",
    "tests/test_models/test_heads/test_parta2_bbox_head.py::test_multi_class_nms",
    "tests/test_utils/test_box3d.py::test_boxes3d_overlaps",
    "tests/test_utils/test_merge_augs.py",
]


def test_mmdetection3d_passes_its_own_tests(checkout, run):
    root = checkout("mmdetection3d")
    report = run("own_tests.py", *MMDETECTION3D_TESTS, folder=root, imports=[root])
    assert " passed" in report
    assert " skipped" not in report


def test_bevdet_passes_its_own_test(checkout, run):
    imports = [checkout("bevdet"), checkout("mmcv-1.7")]
    test = "mmdet3d/ops/bev_pool_v2/bev_pool.py"
    assert "1 passed" in run("own_tests.py", test, folder=imports[0], imports=imports)


def test_deformable_detr(checkout, run):
    folder = checkout("deformable-detr") / "models/ops"
    assert "agrees" in run("deformable_detr_function.py", folder=folder, imports=[folder])


def test_sparse4d(checkout, run):
    folder = checkout("sparse4d") / "projects/mmdet3d_plugin"
    assert "agrees" in run("sparse4d_function.py", folder=folder, imports=[folder])
