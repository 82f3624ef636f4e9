"""mmcv's overlaps and points in boxes, against plain oracles."""

import math

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.testing import assert_close as assert_same

from tests.compat.mmcv.common import (
    assert_exactly,
    boxes_3d,
    corner_boxes,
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


def upright_overlaps(a, b, mode, offset):
    sizes_a, sizes_b = (each[:, 2:] - each[:, :2] + offset for each in (a, b))
    common = a[:, None, 2:].minimum(b[:, 2:]) - a[:, None, :2].maximum(b[:, :2]) + offset
    area = common.clamp(min=0).prod(2)
    return area / (sizes_a.prod(1)[:, None] + (mode == "iou") * (sizes_b.prod(1) - area))


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("offset", [0, 1])
def test_bbox_overlaps(device, mode, offset):
    a, b = corner_boxes(9), corner_boxes(9)
    expected = upright_overlaps(a, b, mode, offset)
    assert_close(ops.bbox_overlaps(*on(device, a, b), mode, False, offset), expected)
    room = torch.zeros(9, device=device)
    kernels.bbox_overlaps(*on(device, a, b), room, int(mode == "iof"), True, offset)
    assert_close(room, expected.diagonal())


def test_an_upright_box_with_swapped_corners_is_empty(device):
    boxes = torch.tensor([[0.0, 0, 2, 2], [2, 2, 0, 0]], device=device)
    assert ops.bbox_overlaps(boxes, boxes).tolist() == [[1, 0], [0, 0]]
    assert ops.nms(boxes, boxes.new_ones(2), 0.1)[1].tolist() == [0, 1]


def test_overlap_kernels(device):
    a, b = boxes_3d(9), boxes_3d(6)
    old = [torch.column_stack([corner_boxes(len(each)), each[:, 6]]) for each in (a, b)]
    old_iou = oracles.boxes_overlap_bev(*old, "xyxyr", "iou")
    assert_close(ops.boxes_iou_bev(*on(device, *old)), old_iou)
    for kernel, boxes, expected in (
        (
            kernels.iou3d_boxes_overlap_bev_forward,
            (a, b),
            oracles.boxes_overlap_bev(a, b, "xyzwhdr"),
        ),
        (kernels.iou3d_boxes_overlap_bev_forward, old, oracles.boxes_overlap_bev(*old, "xyxyr")),
        (kernels.iou3d_boxes_iou_bev_forward, old, old_iou),
    ):
        room = torch.zeros(9, 6, device=device)
        kernel(*on(device, *boxes), room)
        assert_close(room, expected)
    room = torch.zeros(54, device=device)
    kernels.box_iou_rotated(*on(device, footprints(a), footprints(b)), room, 1, False)
    assert_close(room, oracles.boxes_overlap_bev(a, b, "xyzwhdr", "iof").flatten())


def test_points_in_boxes_kernels(device):
    points, boxes = 5 * torch.rand(2, 200, 3), boxes_3d(2, 6)
    inside = oracles.points_in_boxes_all(points, boxes, origin="bottom")
    for kernel, inputs, expected in (
        (kernels.points_in_boxes_all_forward, (boxes, points), inside),
        (kernels.points_in_boxes_part_forward, (boxes, points), oracles.lowest_box(inside)),
        (kernels.points_in_boxes_cpu_forward, (boxes[0], points[0]), inside[0].T),
    ):
        room = torch.zeros_like(expected, dtype=torch.int32, device=device)
        kernel(*on(device, *inputs), room)
        assert_exactly(room, expected.int())
