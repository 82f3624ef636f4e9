"""The modules that Huawei's examples import, their patcher, and the wording of errors."""

import sys
import types
from importlib import import_module

import pytest
import torch
from bevops.compat import mx_driving as adapter


@pytest.fixture
def installed():
    adapter.install()
    yield
    for name in [name for name in sys.modules if name.partition(".")[0] == "mx_driving"]:
        del sys.modules[name]
    adapter.install.cache_clear()


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("point.npu_furthest_point_sampling", "furthest_point_sampling"),
        ("point.npu_group_points", "group_points"),
        ("point.npu_dynamic_scatter", "dynamic_scatter"),
        ("fused.npu_multi_scale_deformable_attn_function", "multi_scale_deformable_attn"),
        ("fused.npu_deformable_aggregation", "deformable_aggregation"),
        ("common.three_nn", "three_nn"),
        ("detection.npu_boxes_overlap_bev", "boxes_overlap_bev"),
        ("detection.npu_nms3d", "nms3d"),
        ("detection.npu_nms3d_normal", "nms3d_normal"),
        ("preprocess.npu_points_in_box", "points_in_box"),
        ("preprocess.npu_points_in_box_all", "points_in_boxes_all"),
        ("spconv.SparseModule", "SparseModule"),
        ("modules.sparse_conv.SparseConvolution", "SparseConvolution"),
        ("modules.sparse_structure.scatter_nd", "scatter_nd"),
        ("ops.scatter_max.scatter_max", "scatter_max"),
    ],
)
def test_submodules_and_older_names(installed, path, name):
    module, _, member = f"mx_driving.{path}".rpartition(".")
    assert getattr(import_module(module), member) is getattr(adapter, name)


def test_a_name_that_is_not_served_raises_when_called(installed):
    from mx_driving.detection import border_align

    with pytest.raises(NotImplementedError, match="border_align is not covered"):
        border_align()
    assert not hasattr(adapter, "border_align")


def test_only_a_programs_own_patches_are_applied(installed):
    from mx_driving.patcher import Patch, PatcherBuilder, ResNetFP16, default_patcher, msda

    calls = []

    def own(module, options):
        calls.append((module, options))

    def unwanted(module, options):
        calls.append("unwanted")

    builder = PatcherBuilder().add_module_patch("absent", Patch(msda))
    builder.add_module_patch("sys", Patch(own, {"late": 1}, 1), Patch(own), Patch(unwanted))
    with builder.disable_patches("unwanted").build() as patcher:
        patcher.apply()
    assert calls == [(sys, {}), (sys, {"late": 1})]
    assert default_patcher.add(ResNetFP16) is default_patcher
    with pytest.raises(NotImplementedError, match=r"Patcher\.add: bevops covers only"):
        default_patcher.add(own)
    with pytest.raises(NotImplementedError, match=r"Patcher\.brake_at is not covered"):
        builder.brake_at(5)


def test_the_default_patches_restore_numpys_aliases(in_new_process):
    program = """
        import numpy as np
        from bevops.compat.mx_driving import default_patcher_builder
        with default_patcher_builder.build():
            print(np.float is float, np.int is int)
    """
    assert in_new_process(program) == "True True"


def test_mmcv_reports_another_version_while_its_clients_are_imported(tmp_path, monkeypatch):
    (tmp_path / "mmdet.py").write_text("import mmcv; mmcv.seen = mmcv.__version__")
    mmcv = types.SimpleNamespace(__version__="2.2.0")
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setitem(sys.modules, "mmcv", mmcv)
    adapter.patch_mmcv_version("2.1.0")
    del sys.modules["mmdet"]
    assert (mmcv.seen, mmcv.__version__) == ("2.1.0", "2.2.0")


ONES = torch.ones(1, 1, 5)


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("bev_pool", (ONES[0], ONES[0], 1, 1, 1, 1), "feat and geom_feat must have shapes"),
        ("box_iou_rotated", (ONES[0], ONES), "boxes_b must have shape"),
        ("cal_anchors_heading", (ONES,), "anchors and origin_pos must have shapes"),
        ("furthest_point_sampling", (ONES[0], 1), "point_xyz must have shape"),
        ("npu_fused_bias_leaky_relu", (ONES, ONES), "bias must have a number for each"),
        ("npu_rotated_iou", (ONES, ONES[0]), "boxes and query_boxes must have shapes"),
        ("npu_rotated_iou", (ONES, ONES, False, 2), "mode must be 0 for IoU"),
        ("npu_voxel_pooling_train", (ONES, ONES, [1, 1, 1]), "expected geom_xyz"),
        ("roiaware_pool3d", (ONES, ONES, ONES, 1, 2, "max"), "mode must be 0 for max"),
        ("unique_voxel", (ONES,), "voxels must have shape"),
        ("voxelization", (ONES[0], [1] * 3, [0, 0, 0, 1, 1, 1], 1, 1, True, "xyz"), "layout"),
    ],
)
def test_bad_input_is_named(name, arguments, complaint):
    with pytest.raises(ValueError, match=f"^{name}: {complaint}"):
        getattr(adapter, name)(*arguments)
