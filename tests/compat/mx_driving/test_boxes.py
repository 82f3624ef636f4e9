import pytest
import torch
from bevops.compat import mx_driving

from tests.compat import plain
from tests.compat.mx_driving.common import assert_as_plain
from tests.support import oracles
from tests.support.arrays import assert_close


def test_rotated_ious(ops):
    a, b = 4 * torch.rand(2, 9, 5)
    expected = oracles.boxes_overlap_bev(a, b, mode="iof", clockwise=False)
    assert_close(ops.box_iou_rotated(a, b, "iof", False, False), expected)
    expected = oracles.boxes_overlap_bev(a, b, mode="iou", aligned=True)
    assert_close(ops.diff_iou_rotated_2d(a[None], b[None])[0], expected)


@pytest.mark.parametrize(("trans", "format"), [(False, "xywhr"), (True, "xyxyr")])
def test_batches_of_boxes_turn_by_degrees(ops, trans, format):
    a, b = torch.rand(2, 2, 6, 5) * torch.tensor([4, 4, 4, 4, 360])

    def expected(*options):
        scenes = zip(a, b, strict=True)
        return torch.stack(
            [oracles.boxes_overlap_bev(*each, format, *options, degrees=True) for each in scenes]
        )

    assert_close(ops.npu_rotated_overlaps(a, b, trans), expected())
    assert_close(ops.npu_rotated_iou(a, b, trans), expected("iou"))
    assert_close(ops.npu_rotated_iou(a, b, trans, 1, False), expected("iof", True))
    assert ops.npu_rotated_iou(a[:0], b[:0, :4]).shape == (0, 6, 4)


@pytest.mark.parametrize("name", ["nms3d", "nms3d_normal"])
def test_suppression(ops, name):
    boxes, scores = 4 * torch.rand(30, 7), torch.rand(30)
    keep = getattr(ops, name)(boxes, scores, 0.2)
    boxes[:, 6] *= name == "nms3d"
    assert keep.tolist() == oracles.nms_bev(boxes, scores, 0.2, format="xyzwhdr").tolist()


def test_boxes_come_before_points(ops):
    points, _, boxes = plain.room()
    inside = torch.stack([plain.holds(plain.in_box_axes(points, box)) for box in boxes], 1).int()
    assert_as_plain(ops.points_in_boxes_all(boxes[None], points[None])[0], inside)
    first = inside.argmax(1).where(inside.bool().any(1), -1).int()
    assert_as_plain(ops.points_in_box(boxes[None], points[None])[0], first)


@pytest.mark.parametrize(
    ("mode", "reduce", "size"), [(0, torch.amax, 2), (1, torch.mean, (2, 1, 3))]
)
def test_pooling_in_cells(ops, mode, reduce, size):
    (points, features, boxes), shape = plain.room(), (2, 2, 2) if size == 2 else size
    features.requires_grad_()
    cells = [
        plain.cell_pool(plain.in_box_axes(points, box), features, shape, reduce, 2) for box in boxes
    ]
    actual = ops.roiaware_pool3d(boxes, points, features, size, 3, mode)
    assert_as_plain(actual, torch.stack(cells), features)


def test_pooling_of_points(device, ops):
    room = plain.room()
    batch = [each[None].to(device) for each in room]
    for results in (ops.roipoint_pool3d(40, *batch), mx_driving.RoIPointPool3d(40)(*batch)):
        for actual, expected in zip(results, plain.point_pool(*room, 40), strict=True):
            assert_as_plain(actual[0], expected)
