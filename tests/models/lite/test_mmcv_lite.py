import pytest
import torch
from bevops.compat import mmcv as adapter
from kernel_calls import kernels_that_fit_their_calls


def test_every_name_is_the_adapters():
    import mmcv.ops
    from mmcv.ops import multi_scale_deform_attn

    names = vars(multi_scale_deform_attn) | vars(mmcv.ops)
    assert all(names[name] is getattr(adapter, name) for name in adapter.__all__)


def test_other_operators_raise_with_their_names():
    from mmcv.ops import roi_pool, soft_nms

    with pytest.raises(NotImplementedError, match=r"mmcv\._ext\.softnms is not covered"):
        soft_nms(torch.rand(3, 4), torch.rand(3), 0.5)
    with pytest.raises(NotImplementedError, match="roi_pool_forward"):
        roi_pool(torch.rand(1, 1, 4, 4), torch.zeros(1, 5), 2)


def test_mmcvs_own_calls_fit_the_kernels():
    of_version_1 = {"iou3d_boxes_iou_bev_forward", "iou3d_nms_forward", "iou3d_nms_normal_forward"}
    # mmcv calls these through a variable.
    indirect = {"fused_indice_conv_forward", *(f"get_indice_pairs_{n}d_forward" for n in (2, 3, 4))}
    assert set(adapter.kernels.__all__) - kernels_that_fit_their_calls() == of_version_1 | indirect


def test_configurations_build_the_adapters_layers():
    from mmcv.cnn import build_conv_layer
    from mmcv.ops import PointsSampler

    for name, kind in {"DCN": "DeformConv2dPack", "DCNv2": "ModulatedDeformConv2dPack"}.items():
        assert type(build_conv_layer({"type": name}, 2, 2, 3)) is getattr(adapter, kind)
    assert type(PointsSampler([2], ["F-FPS"]).samplers[0]) is adapter.sampling.FFPSSampler


def test_the_attention_layer_runs_on_bevops():
    from mmcv.ops import MultiScaleDeformableAttention

    with torch.profiler.profile() as profile:
        MultiScaleDeformableAttention(16, 2, num_levels=1)(
            torch.randn(6, 1, 16),
            reference_points=torch.rand(1, 6, 1, 2),
            spatial_shapes=torch.tensor([[2, 3]]),
        )
    assert "bevops::ms_deform_attn" in {event.name for event in profile.events()}


def test_the_environment_can_be_logged():
    from mmcv.utils import collect_env

    assert collect_env()["MMCV Compiler"] == "n/a"
