"""Deformable convolution and RoIAlign beside the real mmcv: by function, and by kernel."""

import sys

import mmcv.ops as theirs
import pytest
import torch
from bevops.compat import mmcv as ours
from draws import assert_same_with_gradients, deformable_call, leaf, roi_call, seeded
from torch.testing import assert_close

SEEDS = range(40)


def assert_agree(name, arguments, inputs):
    """The second time, mmcv's own autograd function runs on the adapter's kernels."""
    function = getattr(theirs, name)
    assert_same_with_gradients(getattr(ours, name)(*arguments), function(*arguments), inputs)

    def run():
        output = function(*arguments)
        return output, torch.autograd.grad(output, inputs, output.detach().cos())

    expected = run()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys.modules[function.__self__.__module__], "ext_module", ours.kernels)
        assert_close(run(), expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_deformable_convolutions(seed):
    tensors, sizes, groups = deformable_call(seeded(seed), at_minus_one=False)
    assert_agree("modulated_deform_conv2d", (*tensors, *sizes, *groups), tensors)
    plain = tensors[0], tensors[1], tensors[3]
    assert_agree("deform_conv2d", (*plain, *sizes, *groups, False, 1), plain)


def test_only_the_offsets_gradient_differs_at_exactly_minus_one():
    input, weight = torch.ones(1, 1, 1, 1), torch.ones(1, 1, 1, 1)
    offset = torch.tensor([-1.0, 0]).view(1, 2, 1, 1).requires_grad_()
    outputs = [each.deform_conv2d(input, offset, weight) for each in (ours, theirs)]
    assert [each.item() for each in outputs] == [0, 0]
    assert [torch.autograd.grad(each, offset)[0][0, 0].item() for each in outputs] == [1, 0]


def test_offsets_of_a_finer_level_are_read_as_dyhead_expects():
    tensors = leaf(2, 4, 3, 4), leaf(2, 18, 6, 7), leaf(2, 9, 6, 7), leaf(5, 4, 3, 3)
    assert_agree("modulated_deform_conv2d", (*tensors, None, 1, 1), tensors)


@pytest.mark.parametrize("name", ["DeformConv2dPack", "ModulatedDeformConv2dPack"])
def test_layers_start_alike_and_share_checkpoints(name):
    layers = []
    for library in (ours, theirs):
        torch.manual_seed(0)
        layers.append(
            getattr(library, name)(4, 6, (3, 2), 2, 1, groups=2, deform_groups=2).double()
        )
    assert_close(*[layer.state_dict() for layer in layers], rtol=0, atol=0)
    layers[1].conv_offset.reset_parameters()
    layers[0].load_state_dict(layers[1].state_dict())
    x, results = leaf(2, 4, 7, 8), []
    for layer in layers:
        output = layer(x)
        results.append(
            (output, torch.autograd.grad(output.square().sum(), [x, *layer.parameters()]))
        )
    assert_close(*results)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(seed, mode, aligned):
    input, rois, options = roi_call(seeded(seed))
    if mode == "max":
        rois[:, 2::2] += 1 / 64  # mmcv drops the gradient of a sample at y = -1
    assert_agree("roi_align", (input, rois, *options, mode, aligned), [input])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align_rotated(seed, aligned):
    input, rois, options = roi_call(seeded(seed))
    angles = 3 * torch.randn(len(rois), 1).double()
    angles[::4] = 0
    centres, sizes = (rois[:, 1:3] + rois[:, 3:]) / 2, rois[:, 3:] - rois[:, 1:3]
    rois = torch.cat([rois[:, :1], centres, sizes, angles], 1)
    assert_agree("roi_align_rotated", (input, rois, *options, aligned, seed % 2 == 0), [input])
