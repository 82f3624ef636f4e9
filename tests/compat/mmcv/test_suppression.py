"""mmcv's non-maximum suppression, against a plain oracle."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops

from tests.compat.mmcv.common import (
    assert_exactly,
    boxes_3d,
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
