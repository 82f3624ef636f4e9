import pytest
import torch
from bevops.compat import mmcv as adapter


def test_every_name_is_the_adapters():
    import mmcv.ops
    from mmcv.ops import multi_scale_deform_attn

    names = vars(multi_scale_deform_attn) | vars(mmcv.ops)
    assert all(names[name] is getattr(adapter, name) for name in adapter.__all__)


def test_other_operators_raise_with_their_names():
    from mmcv.ops import nms, roi_align

    with pytest.raises(NotImplementedError, match=r"mmcv\._ext\.nms is not covered"):
        nms(torch.rand(3, 4), torch.rand(3), 0.5)
    with pytest.raises(NotImplementedError, match="roi_align_forward"):
        roi_align(torch.rand(1, 1, 4, 4), torch.zeros(1, 5), 2)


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
