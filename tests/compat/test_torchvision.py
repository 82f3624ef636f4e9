"""torchvision's names against plain oracles. `make test-models` uses the real library."""

import pytest
import torch
from bevops.compat import torchvision as ops

from tests.compat.mmcv.common import (
    assert_exactly,
    assert_same_with_gradients,
    corner_boxes,
    leaves,
    on,
)
from tests.compat.mmcv.test_deformable import SIZES, reference
from tests.compat.mmcv.test_regions import BINS, ROIS, SCALE, bin_samples
from tests.compat.mmcv.test_suppression import upright_nms


def test_deform_conv2d(device):
    floats = leaves((2, 6, 7, 8), (2, 24, 4, 6), (4, 3, 3, 2), (4,), (2, 12, 4, 6))
    input, *others, mask = on(device, *floats)
    input = input.contiguous(memory_format=torch.channels_last)
    actual = ops.deform_conv2d(input, *others, *SIZES, mask)
    assert actual.is_contiguous()
    assert_same_with_gradients(actual, reference(*floats[:4], *SIZES, floats[4]), floats)


def test_roi_align_takes_a_list_of_boxes_that_need_gradients(device):
    (input,), (centres, sizes) = leaves((1, 3, 7, 9)), ROIS[:3, 1:].chunk(2, 1)
    expected = [bin_samples(input[0], box, 0, 0, False).mean(3) for box in ROIS[:3, 1:]]
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1).to(device).requires_grad_()
    actual = ops.roi_align(
        input.to(device, memory_format=torch.channels_last), [boxes], BINS, SCALE
    )
    assert actual.is_contiguous()
    assert_same_with_gradients(actual, torch.stack(expected), [input])


def test_nms(device):
    boxes, scores, labels = corner_boxes(40), torch.rand(40), torch.randint(3, (40,))
    inputs = on(device, boxes, scores, labels)
    assert_exactly(ops.nms(*inputs[:2], 0.2), upright_nms(boxes, scores, 0.2))
    assert_exactly(ops.batched_nms(*inputs, 0.2), upright_nms(boxes, scores, 0.2, labels))
    assert_exactly(ops.nms(*inputs[:2], -1), scores.argmax()[None])


def test_errors_name_the_function_and_its_argument():
    with pytest.raises(ValueError, match=r"^batched_nms: idxs must have shape \[2\]"):
        ops.batched_nms(torch.ones(2, 4), torch.ones(2), torch.ones(3), 0.5)


def test_install_replaces_every_copy_and_leaves_quantized_tensors(tmp_path, in_new_process):
    (tmp_path / "torchvision").mkdir()
    (tmp_path / "torchvision/__init__.py").write_text("from . import ops\nfrom .ops import nms")
    (tmp_path / "torchvision/ops.py").write_text(f"{' = '.join(ops.__all__)} = lambda *_: 'real'")
    program = f"""
        import sys, torch
        sys.path.insert(0, {str(tmp_path)!r})
        import torchvision
        from bevops.compat.torchvision import install
        install()
        boxes = torch.tensor([[0.0, 0, 6, 6], [0, 1, 6, 6]])
        print(torchvision.nms(boxes, boxes[:, 1], 0.5).tolist())
        print(torchvision.ops.nms(torch.quantize_per_tensor(boxes, 1, 0, torch.quint8), None, 0.5))
    """
    assert in_new_process(program).split() == ["[1]", "real"]
