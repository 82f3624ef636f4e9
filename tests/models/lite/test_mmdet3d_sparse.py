"""mmdetection3d's sparse models, on mmcv's layers and on spconv's."""

import subprocess
import sys

import torch
from bevops.compat import mmcv as adapter
from torch.testing import assert_close

SETTINGS = {
    "in_channels": 4,
    "sparse_shape": [41, 32, 32],
    "encoder_channels": ((16, 16, 32), (32, 32, 64), (64, 64, 128), (128, 128)),
    "encoder_paddings": ((0, 0, 1), (0, 0, 1), (0, 0, [0, 1, 1]), (0, 0)),
    "block_type": "basicblock",
}
ON_SPCONV = """
import sys, torch
from bevops.compat import mmcv, spconv
mmcv.install()
spconv.install()
from mmdet3d.models.middle_encoders import SparseEncoder
from mmdet3d.utils import register_all_modules

register_all_modules()
settings, state, inputs = torch.load(sys.argv[1], weights_only=True)
encoder = SparseEncoder(**settings).eval()
assert isinstance(encoder.conv_input[0], spconv.SubMConv3d)
encoder.load_state_dict(state)
encoder.load_state_dict(encoder.state_dict())
torch.save(encoder(*inputs), sys.argv[1])
"""


def voxels(shape, channels):
    indices = (torch.rand(2, *shape) < 0.02).nonzero().int()
    return torch.randn(len(indices), channels), indices, 2


def test_a_checkpoint_from_mmcvs_layers_runs_on_spconvs(tmp_path):
    from mmdet3d.models.middle_encoders import SparseEncoder

    encoder, inputs = SparseEncoder(**SETTINGS).eval(), voxels(SETTINGS["sparse_shape"], 4)
    assert isinstance(encoder.conv_input[0], adapter.SubMConv3d)
    path = tmp_path / "exchange.pt"
    torch.save((SETTINGS, encoder.state_dict(), inputs), path)
    subprocess.run([sys.executable, "-c", ON_SPCONV, path], check=True, timeout=300)
    expected = encoder(*inputs)
    assert expected.any()
    assert_close(torch.load(path, weights_only=True), expected, rtol=1e-4, atol=1e-9)


def test_part_a2s_unet_trains():
    from mmdet3d.models.middle_encoders import SparseUNet

    network, inputs = SparseUNet(4, [41, 32, 32]), voxels([41, 32, 32], 4)
    output = network(*inputs)
    assert output["seg_features"].shape == (len(inputs[0]), 16)
    sum(each.square().mean() for each in output.values()).backward()
    assert all(weight.grad.any() for weight in network.parameters())


def test_cylinder3d_trains_with_its_shared_keys():
    from mmdet3d.models.backbones import Asymm3DSpconv

    network, inputs = Asymm3DSpconv([32, 32, 16], 4, base_channels=4), voxels([32, 32, 16], 4)
    output = network(*inputs)
    assert output.indices.equal(inputs[1])
    output.features.square().mean().backward()
    assert all(weight.grad.any() for weight in network.parameters())
