"""mmcv's pools of boxes in images and in point clouds, against plain oracles."""

import itertools
import math

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import image_regions, kernels
from torch.nn.functional import grid_sample
from torch.testing import assert_close

from tests.compat.mmcv.common import (
    assert_exactly,
    assert_same_with_gradients,
    boxes_3d,
    leaves,
    on,
)
from tests.support import oracles

BINS, SCALE = (2, 3), 0.5
# As (image, cx, cy, w, h): inside, over two corners, small, and far outside.
ROIS = torch.tensor(
    [[1, 9, 7, 13, 9], [0, 1, 0, 8.2, 7], [1, 17, 13, 9, 10], [0, 5, 5, 1, 0.6], [0, 99, 9, 4, 4]],
    dtype=torch.float64,
)


def bin_samples(image, box, angle, ratio, aligned):
    """`[C,*BINS,samples]`."""
    centre, size = box[:2] * SCALE - 0.5 * aligned, box[2:] * SCALE
    (width, height), last = size.tolist(), torch.tensor(image.shape[:0:-1]) - 1
    rows, columns = ratio or math.ceil(height / BINS[0]), ratio or math.ceil(width / BINS[1])
    v, u = (
        ((torch.arange(count, dtype=torch.float64) + 0.5) / count - 0.5) * extent
        for count, extent in ((BINS[0] * rows, height), (BINS[1] * columns, width))
    )
    turned = (u + 1j * v[:, None]) * complex(math.cos(angle), math.sin(angle))
    xy = torch.view_as_real(turned) + centre
    samples = grid_sample(image[None], (2 * xy / last - 1)[None], "bilinear", "border", True)[0]
    samples = samples * ((xy >= -1) & (xy <= last + 1)).all(2)
    return samples.view(-1, BINS[0], rows, BINS[1], columns).transpose(2, 3).flatten(3)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("ratio", [0, 2])
def test_roi_align(device, monkeypatch, mode, ratio):
    monkeypatch.setattr(image_regions, "_SAMPLES_AT_ONCE", 150)
    (input,) = leaves((2, 3, 7, 9))
    samples = [bin_samples(input[int(roi[0])], roi[1:], 0, ratio, True) for roi in ROIS]
    expected = torch.stack([s.mean(3) if mode == "avg" else s.max(3).values for s in samples])
    corners = ROIS[:, :1], ROIS[:, 1:3] - ROIS[:, 3:] / 2, ROIS[:, 1:3] + ROIS[:, 3:] / 2
    rois = torch.cat(corners, 1).to(device).requires_grad_()
    layer = ops.RoIAlign(out_size=BINS, spatial_scale=SCALE, sample_num=ratio, pool_mode=mode)
    actual = layer(input.to(device, memory_format=torch.channels_last), rois)
    assert actual.is_contiguous()
    (gradient,) = assert_same_with_gradients(actual, expected, [input])

    output, argmax, room = on(device, *map(torch.zeros_like, (expected, expected, input)))
    options = *BINS, SCALE, ratio, int(mode == "avg"), True
    kernels.roi_align_forward(input.to(device), rois, output, argmax, argmax, *options)
    kernels.roi_align_backward(output, rois, argmax, argmax, room, *options)
    assert_close((output, room), (expected, gradient), check_device=False)


@pytest.mark.parametrize("mode", ["avg", "max"])
def test_roi_align_of_no_boxes_and_of_an_empty_one(device, mode):
    input = torch.ones(1, 2, 4, 4, device=device, requires_grad=True)
    for rois in (torch.zeros(0), torch.tensor([[0.0, 1, 1, 1, 3]])):
        output = ops.roi_align(input, rois.to(device), 2, pool_mode=mode)
        assert_exactly(output, torch.zeros(len(rois), 2, 2, 2))
        assert not torch.autograd.grad(output.sum(), input)[0].any()


@pytest.mark.parametrize("clockwise", [False, True])
def test_roi_align_rotated(device, clockwise):
    (input,), angles = leaves((2, 3, 7, 9)), [0.3, -2, 4, 1, 0]
    expected = torch.stack(
        [
            bin_samples(input[int(roi[0])], roi[1:], angle if clockwise else -angle, 0, True).mean(
                3
            )
            for roi, angle in zip(ROIS, angles, strict=True)
        ]
    )
    inputs = on(device, input, torch.column_stack([ROIS, ROIS.new_tensor(angles)]))
    actual = ops.RoIAlignRotated(BINS, SCALE, clockwise=clockwise)(*inputs)
    (gradient,) = assert_same_with_gradients(actual, expected, [input])

    output, room = on(device, torch.zeros_like(expected), torch.zeros_like(input))
    options = {"sample_num": 0, "aligned": True, "clockwise": clockwise}
    kernels.roi_align_rotated_forward(*inputs, output, *BINS, SCALE, **options)
    kernels.roi_align_rotated_backward(output, inputs[1], room, *BINS, SCALE, **options)
    assert_close((output, room), (expected, gradient), check_device=False)


def members(points, boxes):
    inside = oracles.points_in_boxes_all(points, boxes, origin="bottom")
    return [column.nonzero()[:, 0] for column in inside.T]


def cells_of(points, box, shape):
    x, y, z = (points - box[:3]).T
    cos, sin = box[6].cos(), box[6].sin()
    local = torch.stack([x * cos + y * sin + box[3] / 2, y * cos - x * sin + box[4] / 2, z], 1)
    return (local / box[3:6] * torch.tensor(shape)).long()


@pytest.mark.parametrize("mode", ["max", "avg"])
def test_roiaware_pool3d(device, mode):
    points, boxes, shape = 6 * torch.rand(600, 3).double(), boxes_3d(4).double(), (2, 3, 1)
    (features,) = leaves((600, 2))
    expected = features.new_zeros(4, *shape, 2)
    for box, rows in enumerate(members(points, boxes)):
        cells = cells_of(points[rows], boxes[box], shape)
        for cell in itertools.product(*map(range, shape)):
            kept = features[rows[(cells == torch.tensor(cell)).all(1)][:3]]
            if len(kept):
                expected[box][cell] = kept.amax(0) if mode == "max" else kept.mean(0)
    inputs = on(device, boxes, points, features)
    actual = ops.RoIAwarePool3d(shape, 4, mode)(*inputs)
    (gradient,) = assert_same_with_gradients(actual, expected, [features])

    scratch = on(device, torch.zeros(4, *shape, 2).int(), torch.zeros(4, *shape, 4).int())
    output, room = on(device, torch.zeros_like(expected), torch.zeros_like(features))
    kernels.roiaware_pool3d_forward(*inputs, *scratch, output, pool_method=int(mode == "avg"))
    kernels.roiaware_pool3d_backward(*scratch[::-1], output, room, pool_method=int(mode == "avg"))
    assert_close((output, room), (expected, gradient), check_device=False)


def test_roipoint_pool3d(device):
    points, features, boxes = 6 * torch.rand(2, 200, 3), torch.randn(2, 200, 2), boxes_3d(2, 4)
    boxes[0, 1, 0] = 99
    pooled, flags = torch.zeros(2, 4, 12, 5), torch.ones(2, 4, dtype=torch.int32)
    for scene, whole in enumerate(torch.cat([points, features], 2)):
        for box, rows in enumerate(members(points[scene], boxes[scene])):
            if len(rows):
                pooled[scene, box], flags[scene, box] = whole[rows.repeat(12)[:12]], 0
    points, features, boxes = on(device, points, features, boxes)
    assert_exactly(ops.RoIPointPool3d(12)(points, features, boxes), (pooled, flags))
    rooms = on(device, torch.zeros_like(pooled), torch.zeros_like(flags))
    kernels.roipoint_pool3d_forward(points, boxes, features, *rooms)
    assert_exactly(rooms, [pooled, flags])
