"""mmcv's non-maximum suppression, against a plain oracle."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels

from tests.compat.mmcv.common import (
    assert_exactly,
    boxes_3d,
    corner_boxes,
    footprints,
    on,
)
from tests.support import oracles


@pytest.mark.parametrize("clockwise", [False, True])
def test_nms_rotated_honours_labels(device, clockwise):
    boxes, scores, labels = footprints(boxes_3d(40)), torch.rand(40), torch.randint(3, (40,))
    keep = oracles.nms_bev(boxes, scores, 0.2, labels, clockwise=clockwise)
    assert_exactly(
        ops.nms_rotated(*on(device, boxes, scores), 0.2, labels.float().to(device), clockwise),
        (torch.column_stack([boxes, scores])[keep], keep),
    )


def test_nms_rotated_of_nothing(device):
    assert_exactly(
        ops.nms_rotated(*on(device, torch.empty(0, 5), torch.empty(0)), 0.5),
        (torch.empty(0, 6), torch.empty(0, dtype=torch.int64)),
    )


def test_nms3d_ignores_heights_and_the_normal_form_headings(device):
    boxes, scores = boxes_3d(40), torch.rand(40)
    boxes[:, 2] = 10 * torch.arange(40)
    turned = footprints(boxes)
    upright = turned * torch.tensor([1, 1, 1, 1, 0])
    for function, seen in ((ops.nms3d, turned), (ops.nms3d_normal, upright)):
        expected = oracles.nms_bev(seen, scores, 0.2)
        assert_exactly(function(*on(device, boxes, scores), 0.2), expected)


def nms_rotated_of_footprints(boxes, scores, threshold):
    return ops.nms_rotated(footprints(boxes), scores, threshold)[1]


EVERY_NMS = [nms_rotated_of_footprints, ops.nms3d, ops.nms3d_normal]


@pytest.mark.parametrize("nms", EVERY_NMS)
def test_nms_thresholds_may_lie_beyond_every_iou(device, nms):
    boxes, scores = on(device, torch.ones(3, 7), torch.tensor([0.2, 0.9, 0.5]))
    boxes[2, 0] = 100
    assert nms(boxes, scores, 1.5).tolist() == [1, 2, 0]
    assert nms(boxes, scores, -0.5).tolist() == [1]


def test_a_negative_nms_threshold_keeps_the_best_of_each_label(device):
    boxes, scores, labels = 9 * torch.rand(4, 5), torch.arange(4.0), torch.tensor([7, 7, 3, 3])
    assert ops.nms_rotated(*on(device, boxes, scores), -1, labels.to(device))[1].tolist() == [3, 1]


@pytest.mark.parametrize("nms", EVERY_NMS)
def test_nms_drops_what_is_not_finite_and_goes_on(device, nms):
    boxes, scores = boxes_3d(30), torch.rand(30)
    boxes[:, 6] = 0
    expected = 3 + oracles.nms_bev(footprints(boxes[3:]), scores[3:], 0.2)
    boxes[0, 0], boxes[1, 3], scores[:3] = math.nan, math.inf, torch.tensor([2, 2, math.nan])
    assert_exactly(nms(*on(device, boxes, scores), 0.2), expected)
    assert nms(*on(device, boxes[:3], scores[:3]), 0.2).tolist() == []


def upright_nms(boxes, scores, threshold, labels=None, offset=0):
    boxes = torch.nn.functional.pad(boxes + torch.tensor([0, 0, offset, offset]), (0, 1))
    return oracles.nms_bev(boxes, scores, threshold, labels, format="xyxyr")


@pytest.mark.parametrize("offset", [0, 1])
def test_nms(device, offset):
    boxes, scores = corner_boxes(40), torch.rand(40)
    keep, inputs = upright_nms(boxes, scores, 0.3, offset=offset), on(device, boxes, scores)
    dets = torch.column_stack([boxes, scores])
    assert_exactly(ops.nms(*inputs, iou_thr=0.3, offset=offset), (dets[keep], keep))
    assert_exactly(kernels.nms(*inputs, 0.3, offset), keep)
    assert_exactly(ops.nms(*inputs, 0.3, offset, max_num=3)[1], keep[:3])
    assert_exactly(ops.nms(*inputs, 0.3, offset, scores[keep[4]].item())[1], keep[:4])
    arrays = ops.nms(boxes.numpy(), scores.numpy(), 0.3, offset)
    assert_exactly(arrays, (dets[keep].numpy(), keep.numpy()))


def halving_nms(boxes, scores, iou_threshold):
    keep = upright_nms(boxes.cpu(), scores.cpu(), iou_threshold)
    return torch.column_stack([boxes, scores / 2])[keep], keep


@pytest.mark.parametrize("agnostic", [False, True])
@pytest.mark.parametrize(("kind", "factor"), [("nms", 1), (halving_nms, 0.5)])
def test_batched_nms(device, agnostic, kind, factor):
    boxes, scores, labels = corner_boxes(40), torch.rand(40), torch.randint(3, (40,))
    keep = upright_nms(boxes, scores, 0.2, None if agnostic else labels)[:12]
    settings = {"type": kind, "iou_threshold": 0.2, "split_thr": 5, "max_num": 12}
    assert_exactly(
        ops.batched_nms(*on(device, boxes, scores, labels), settings, agnostic),
        (torch.column_stack([boxes, factor * scores])[keep], keep),
    )
    assert len(settings) == 4
    nothing = on(device, boxes[:0], scores[:0], labels[:0])
    assert ops.batched_nms(*nothing, settings, agnostic)[0].shape == (0, 5)


def test_batched_nms_of_rotated_boxes_or_with_no_settings(device):
    boxes, scores, labels = footprints(boxes_3d(40)), torch.rand(40), torch.randint(3, (40,))
    for settings, keep in (
        (
            {"type": "nms_rotated", "iou_threshold": 0.2},
            oracles.nms_bev(boxes, scores, 0.2, labels),
        ),
        (None, scores.argsort(descending=True)),
    ):
        actual = ops.batched_nms(*on(device, boxes, scores, labels), settings)
        assert_exactly(actual, (torch.column_stack([boxes, scores])[keep], keep))


def test_nms_of_boxes_given_by_their_corners(device):
    boxes, scores = torch.column_stack([corner_boxes(40), torch.randn(40)]), torch.rand(40)
    keep, inputs = oracles.nms_bev(boxes, scores, 0.2, format="xyxyr"), on(device, boxes, scores)
    assert_exactly(ops.nms_bev(*inputs, 0.2, None, 5), keep[:5])
    assert_exactly(ops.nms_bev(*inputs, 0.2, 9), keep[scores[keep] >= scores.topk(9).values[-1]])
    assert_exactly(ops.nms_normal_bev(*inputs, 0.2), upright_nms(boxes[:, :4], scores, 0.2))


def test_kernels_that_take_sorted_boxes(device):
    new, old = boxes_3d(30), torch.column_stack([corner_boxes(30), torch.randn(30)])
    scores, flat = -torch.arange(30.0), torch.tensor([1, 1, 1, 1, 0])
    for kernel, boxes, seen, format in (
        (kernels.iou3d_nms3d_forward, new, footprints(new), "xywhr"),
        (kernels.iou3d_nms3d_normal_forward, new, footprints(new) * flat, "xywhr"),
        (kernels.iou3d_nms_forward, old, old, "xyxyr"),
        (kernels.iou3d_nms_normal_forward, old, old * flat, "xyxyr"),
    ):
        keep, count = torch.zeros(30, dtype=torch.long), torch.tensor(0)
        kernel(boxes.to(device), keep, count, nms_overlap_thresh=0.2)
        assert_exactly(keep[:count], oracles.nms_bev(seen, scores, 0.2, format=format))


@pytest.mark.parametrize("by_label", [False, True])
def test_the_rotated_kernel_has_the_arguments_of_either_version(device, by_label):
    boxes, scores, labels = footprints(boxes_3d(40)), torch.rand(40), torch.randint(3, (40,))
    expected = oracles.nms_bev(boxes, scores, 0.2, labels if by_label else None)
    dets, order = torch.column_stack([boxes, labels]), scores.argsort(descending=True)
    inputs = on(device, dets, scores, order, dets[order])
    assert_exactly(kernels.nms_rotated(*inputs, 0.2, by_label), expected)
    assert_exactly(kernels.nms_rotated(*inputs, labels.to(device), 0.2, by_label), expected)
