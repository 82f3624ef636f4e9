"""The adapter beside the real torchvision."""

import inspect
import subprocess
import sys

import pytest
import torch
import torchvision.ops as theirs
from bevops.compat import torchvision as ours
from draws import assert_same_with_gradients, deformable_call, roi_call, seeded
from torch.testing import assert_close

SEEDS = range(40)


@pytest.mark.parametrize("name", ours.__all__)
def test_argument_names_and_defaults(name):
    found, wanted = (
        [
            (each.name, each.default)
            for each in inspect.signature(getattr(library, name)).parameters.values()
        ]
        for library in (ours, theirs)
    )
    assert found == wanted


@pytest.mark.parametrize("seed", SEEDS)
def test_deform_conv2d(seed):
    tensors, sizes, _ = deformable_call(seeded(seed), at_minus_one=True)
    input, offset, mask, weight, bias = tensors
    if seed % 3 == 0:
        tensors, mask, bias = (input, offset, weight), None, None
    if seed % 2:
        input = input.contiguous(memory_format=torch.channels_last)
    results = (
        each.deform_conv2d(input, offset, weight, bias, *sizes, mask) for each in (ours, theirs)
    )
    assert_same_with_gradients(*results, tensors)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(seed, aligned):
    input, rois, options = roi_call(seeded(seed))
    rois[1::5, 1:] = rois[1::5, 1:].roll(2, 1)  # swapped corners
    if seed % 2:
        rois = [rois[rois[:, 0] == image, 1:] for image in range(len(input))]
    results = (each.roi_align(input, rois, *options, aligned) for each in (ours, theirs))
    assert_same_with_gradients(*results, [input])


@pytest.mark.parametrize("seed", SEEDS)
def test_nms(seed):
    draw = seeded(seed)
    count, threshold = draw.choice([0, 1, 50, 1500]), draw.choice([0, 0.25, 0.5, 0.71, 1])
    low = torch.randint(2, 30, (count, 2))
    boxes = torch.cat([low, low + torch.randint(-2, 9, (count, 2))], 1).double()
    scores, labels = torch.rand(count).double(), torch.randint(4, (count,))
    assert_close(*(each.nms(boxes, scores, threshold) for each in (ours, theirs)))
    assert_close(*(each.batched_nms(boxes, scores, labels, threshold) for each in (ours, theirs)))


def test_types_under_autocast():
    x, rois = torch.rand(1, 2, 8, 8), torch.tensor([[0.0, 1, 1, 6, 6]])
    for input in (x, x.bfloat16()):
        with torch.autocast("cpu", torch.bfloat16):
            assert_close(*(each.roi_align(input, rois, 2) for each in (ours, theirs)))


SWITCHED = """
import torch
from bevops.compat import torchvision as adapter
from torchvision import models, ops

torch.manual_seed(0)
detector = models.detection.fasterrcnn_mobilenet_v3_large_320_fpn(
    weights_backbone=None, box_score_thresh=0, box_detections_per_img=5
).double()
image, layer = torch.rand(3, 96, 96).double(), ops.DeformConv2d(3, 2, 3).double()
offset, boxes = torch.randn(1, 18, 94, 94).double(), torch.tensor([[0.0, 0, 6, 6], [0, 1, 6, 6]])

def run():
    torch.manual_seed(0)
    losses = detector([image], [{"boxes": 9 * boxes.double(), "labels": torch.ones(2).long()}])
    return losses, layer(image[None], offset), ops.RoIAlign(2, 1, 2)(image[None], [boxes.double()])

before = run()
adapter.install()
with torch.profiler.profile() as profile:
    torch.testing.assert_close(run(), before)
names = {event.name for event in profile.events()}
print(sorted(name for name in names if name.startswith(("bevops::", "torchvision::"))))

quantized = [torch.quantize_per_tensor(each, 0.1, 0, torch.quint8) for each in (boxes, boxes[:, 1])]
print(ops.nms(*quantized, 0.5).tolist())
print(torch.fx.symbolic_trace(ops.RoIAlign(2, 1, 2))(image[None], [boxes.double()]).shape[0])
print(len(torch.jit.script(detector.float().eval())([image.float()])[1][0]["boxes"]))
"""


def test_install_switches_a_detector_and_leaves_scripts_and_quantized_tensors():
    output = subprocess.check_output([sys.executable, "-c", SWITCHED], text=True)
    operators = ["bevops::deform_conv2d", "bevops::nms_bev", "bevops::roi_align"]
    assert output.splitlines() == [str(operators), "[1]", "2", "5"]
