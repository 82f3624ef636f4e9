"""mmcv's overlaps and points in boxes, against plain oracles."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import (
    assert_exactly,
    boxes_3d,
    footprints,
    on,
)
from tests.support import oracles
from tests.support.arrays import assert_close


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("clockwise", [False, True])
def test_box_iou_rotated(device, mode, aligned, clockwise):
    a, b = footprints(boxes_3d(2, 9))
    assert_close(
        ops.box_iou_rotated(*on(device, a, b), mode, aligned, clockwise),
        oracles.boxes_overlap_bev(a, b, mode=mode, aligned=aligned, clockwise=clockwise),
    )


def test_seven_column_overlaps(device):
    a, b = boxes_3d(9), boxes_3d(6)
    areas = oracles.boxes_overlap_bev(a, b, "xyzwhdr")
    assert_close(ops.boxes_overlap_bev(*on(device, a, b)), areas)
    assert_close(ops.boxes_iou3d(*on(device, a, b)), oracles.boxes_iou_3d(a, b))


def test_overlaps_keep_the_type_and_the_flat_ones_are_constants(device):
    boxes = boxes_3d(3).to(device, torch.float16).requires_grad_()
    flat = footprints(boxes)
    for result in (
        ops.box_iou_rotated(flat, flat),
        ops.boxes_overlap_bev(boxes, boxes),
    ):
        assert (result.dtype, result.requires_grad) == (torch.float16, False)
    assert ops.boxes_iou3d(boxes, boxes).dtype == torch.float16


def test_boxes_iou3d_has_its_gradient(device):
    pair = [boxes_3d(count).to(device, torch.float64).requires_grad_() for count in (4, 3)]
    assert ops.boxes_iou3d(*pair).any()
    assert torch.autograd.gradcheck(ops.boxes_iou3d, pair)


def test_columns_after_the_angle_are_carried_along(device):
    boxes, scores = footprints(boxes_3d(20)), torch.rand(20)
    longer = torch.column_stack([boxes, torch.full((20,), math.nan)])
    assert_close(
        ops.box_iou_rotated(*on(device, longer, boxes), clockwise=False),
        oracles.boxes_overlap_bev(boxes, boxes, mode="iou", clockwise=False),
    )
    keep = oracles.nms_bev(boxes, scores, 0.2)
    expected = torch.column_stack([longer, scores])[keep], keep
    actual = ops.nms_rotated(*on(device, longer, scores), 0.2)
    assert_same(actual, expected, equal_nan=True, check_device=False)


def test_no_boxes_may_come_without_columns(device):
    nothing, boxes = on(device, torch.zeros(0), boxes_3d(3))
    assert ops.box_iou_rotated(nothing, footprints(boxes)).shape == (0, 3)
    assert ops.box_iou_rotated(nothing, nothing, aligned=True).shape == (0,)
    assert ops.boxes_overlap_bev(boxes, nothing).shape == (3, 0)
    assert ops.boxes_iou3d(nothing, boxes).shape == (0, 3)
    assert [each.shape for each in ops.nms_rotated(nothing, nothing, 0.5, nothing)] == [
        (0, 6),
        (0,),
    ]
    assert ops.nms3d(nothing, nothing, 0.5).shape == (0,)
    assert ops.nms3d_normal(nothing, nothing, 0.5).shape == (0,)


def test_differentiable_ious(device):
    a, b = boxes_3d(2, 2, 5).double()
    rows = a.flatten(0, 1), b.flatten(0, 1)
    flat = oracles.boxes_overlap_bev(*rows, "xyzwhdr", "iou", aligned=True)
    by_volume = oracles.boxes_iou_3d(*rows, aligned=True)
    with_velocity = torch.cat([a, torch.rand(2, 5, 2)], 2)
    for function, boxes, expected in (
        (ops.diff_iou_rotated_2d, (footprints(a), footprints(b)), flat),
        (ops.diff_iou_rotated_3d, (a, b), by_volume),
        (ops.diff_iou_rotated_3d, (with_velocity, b), by_volume),
    ):
        inputs = [each.to(device, copy=True).requires_grad_() for each in boxes]
        assert_close(function(*inputs), expected.view(2, 5))
        assert torch.autograd.gradcheck(function, inputs, fast_mode=True)


def test_points_in_boxes_cpu_takes_integers(device):
    points, boxes = torch.tensor([[[0, 0, 1], [5, 0, 1]]]), torch.tensor([[[0, 0, 0, 2, 2, 2, 0]]])
    assert ops.points_in_boxes_cpu(*on(device, points, boxes)).tolist() == [[[1], [0]]]


def test_points_in_boxes_stand_on_z(device):
    points, boxes = 5 * torch.rand(2, 200, 3), boxes_3d(2, 6)
    inside = oracles.points_in_boxes_all(points, boxes, origin="bottom")
    inputs = on(device, points, boxes)
    assert_exactly(ops.points_in_boxes_all(*inputs), inside.int())
    assert_exactly(ops.points_in_boxes_cpu(*inputs), inside.int())
    assert_exactly(ops.points_in_boxes_part(*inputs), oracles.lowest_box(inside).int())
