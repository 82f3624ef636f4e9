"""Overlaps, suppression and points in boxes, under each client's conventions."""

import math

import pytest
import torch

from tests.compat import plain
from tests.support import oracles
from tests.support.arrays import assert_close

CENTRES = "pcdet.ops.iou3d_nms.iou3d_nms_cuda"
CORNERS = "mmdet3d.ops.iou3d.iou3d_cuda", "pcdet.ops.ioubev_nms.ioubev_nms_cuda"
OPENPCDET = "pcdet.ops.roiaware_pool3d.roiaware_pool3d_cuda"
MMDETECTION3D = "mmdet3d.ops.roiaware_pool3d.roiaware_pool3d_ext"
READINGS = {CENTRES: (7, {"format": "xyzwhdr"})} | dict.fromkeys(
    CORNERS, (5, {"format": "xyxyr", "clockwise": False})
)


@pytest.mark.parametrize(
    ("name", "function"),
    [(name, f"boxes_{mode}_bev_gpu") for name in READINGS for mode in ("overlap", "iou")]
    + [
        (CENTRES, "boxes_iou_bev_cpu"),
        (CENTRES, "boxes_aligned_iou_bev_cpu"),
        (CENTRES, "boxes_aligned_overlap_bev_gpu"),
        (CENTRES, "paired_boxes_overlap_bev_gpu"),
    ],
)
def test_overlaps(kernels, name, function):
    columns, reading = READINGS[name]
    a, b = 4 * torch.rand(2, 9, columns)
    aligned = "aligned" in function or "paired" in function
    out = torch.empty(9, 1 if aligned else 9)
    getattr(kernels(name), function)(a, b, out)
    mode = "iou" if "iou" in function else "overlap"
    assert_close(
        out.squeeze(), oracles.boxes_overlap_bev(a, b, mode=mode, aligned=aligned, **reading)
    )


@pytest.mark.parametrize("name", READINGS)
@pytest.mark.parametrize("function", ["nms_gpu", "nms_normal_gpu"])
def test_suppression_keeps_the_given_order(kernels, name, function):
    columns, reading = READINGS[name]
    boxes, keep = 4 * torch.rand(30, columns), torch.zeros(30, dtype=torch.long)
    if name in CORNERS:
        boxes[:, 2:4] += boxes[:, :2]
    count = getattr(kernels(name), function)(boxes, keep, 0.2, *[0] * (name in CORNERS))
    if "normal" in function:
        boxes[:, -1] = 0
    expected = oracles.nms_bev(boxes, -torch.arange(30.0), 0.2, **reading)
    assert keep[:count].tolist() == expected.tolist()


def shares_in(name, points, box):
    if name == OPENPCDET:
        return plain.in_box_axes(points + torch.tensor([0, 0, box[5] / 2]), box)
    # Turned by the heading and a quarter more, the box's length lies along x.
    x, y, z = (points - box[:3]).unbind(1)
    cos, sin = math.cos(box[6] + math.pi / 2), math.sin(box[6] + math.pi / 2)
    along, across = x * cos - y * sin, x * sin + y * cos
    return torch.stack([along / box[4] + 0.5, across / box[3] + 0.5, z / box[5]], 1)


@pytest.mark.parametrize("name", [OPENPCDET, MMDETECTION3D])
def test_points_in_boxes(kernels, name):
    module, (points, _, boxes) = kernels(name), plain.room()
    inside = torch.stack([plain.holds(shares_in(name, points, box)) for box in boxes])
    first, every = torch.empty(1, 200).int(), torch.empty(1, 200, 4).int()
    module.points_in_boxes_gpu(boxes[None], points[None], first)
    assert first[0].tolist() == inside.int().argmax(0).where(inside.any(0), -1).tolist()
    if name == MMDETECTION3D:
        module.points_in_boxes_batch(boxes[None], points[None], every)
        assert every[0].T.tolist() == inside.tolist()
        module.points_in_boxes_cpu(boxes, points, every.zero_()[0].T)
        assert every[0].T.tolist() == inside.tolist()


def test_openpcdet_has_a_margin_on_the_cpu(kernels):
    points = torch.tensor([[1.009, 0, 0], [0, 2.011, 0], [0, 0, 1.001], [0, -2.009, -0.9]])
    out = torch.empty(1, 4).int()
    kernels(OPENPCDET).points_in_boxes_cpu(torch.tensor([[0.0, 0, 0, 2, 4, 2, 0]]), points, out)
    assert out.tolist() == [[1, 0, 0, 1]]


@pytest.mark.parametrize("name", [OPENPCDET, MMDETECTION3D])
@pytest.mark.parametrize(("method", "reduce"), [(0, torch.amax), (1, torch.mean)])
def test_pooling_in_cells(device, load, name, method, reduce):
    module, (points, features, boxes), shape = load(name), plain.room(), (2, 3, 1)
    features.requires_grad_()
    shares = [shares_in(name, points, box) for box in boxes]
    expected = torch.stack([plain.cell_pool(each, features, shape, reduce, 2) for each in shares])
    out, lists = torch.empty(expected.shape, device=device), torch.zeros(4, *shape, 3).int()
    inputs = [each.detach().to(device, copy=True) for each in (boxes, points, features)]
    module.forward(*inputs, None, lists, out, method)
    assert_close(out, expected)

    for each in inputs:  # The compiled kernel is done with them.
        each.zero_()
    grad, room = torch.randn_like(out), torch.zeros_like(inputs[2])
    module.backward(lists, None, grad, room, method)
    assert_close(room, torch.autograd.grad(expected, features, grad.cpu())[0])
    with pytest.raises(ValueError, match=r"^roiaware_pool3d_\w+\.backward: the point lists"):
        module.backward(lists.clone(), None, grad, room, method)


def test_pooling_of_points(kernels):
    points, features, boxes = plain.room()
    expected, is_empty = plain.point_pool(points, features, boxes, 40)
    boxes[:, 2] += boxes[:, 5] / 2
    out, flags = torch.empty(1, 4, 40, 5), torch.empty(1, 4).int()
    module = kernels("pcdet.ops.roipoint_pool3d.roipoint_pool3d_cuda")
    module.forward(points[None], boxes[None], features[None], out, flags)
    assert_close(out[0], expected)
    assert flags[0].tolist() == is_empty.tolist()


def test_room_of_the_wrong_shape_is_refused(kernels):
    complaint = r"^iou3d_nms_cuda\.boxes_iou_bev_gpu: the output must have shape \[2, 3\]"
    with pytest.raises(ValueError, match=complaint):
        kernels(CENTRES).boxes_iou_bev_gpu(torch.ones(2, 7), torch.ones(3, 7), torch.ones(3, 2))
