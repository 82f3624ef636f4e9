"""The adapters beside the real mmcv, wherever that runs on a CPU."""

import inspect

import mmcv.ops
import numpy as np
import pytest
import torch
from bevops.compat import mmcv as ours
from mmcv.ops import multi_scale_deform_attn
from torch.testing import assert_close

THEIRS = vars(multi_scale_deform_attn) | vars(mmcv.ops)
GRID = [0.16, 0.16, 4], [0, -39.68, -3, 69.12, 39.68, 1]


def assert_agree(name, *arguments, tolerance=0, **keywords):
    actual, expected = (f(*arguments, **keywords) for f in (getattr(ours, name), THEIRS[name]))
    assert_close(actual, expected, rtol=0, atol=tolerance)


def random_boxes(count, axes=2):
    parts = 10 * torch.rand(count, axes), 1 + 3 * torch.rand(count, axes), 3 * torch.randn(count, 1)
    return torch.cat(parts, 1)


def parameters(function):
    """Names and defaults. Those of an autograd function are its forward's, after the context."""
    if inspect.isclass(function) and hasattr(function, "apply") and not hasattr(function, "train"):
        function = function.apply
    owner = getattr(function, "__self__", None)
    found = inspect.signature(owner.forward if owner else function).parameters.values()
    return [(each.name, each.default) for each in found][1 if owner else 0 :]


@pytest.mark.parametrize("name", ours.__all__)
def test_argument_names_and_defaults(name):
    assert parameters(getattr(ours, name)) == parameters(THEIRS[name])


# The others are mmcv 1.4's. This one's names do not match what it does with its arguments.
KERNELS = (set(ours.kernels.__all__) & set(dir(mmcv._ext))) - {"roi_align_rotated_backward"}


@pytest.mark.parametrize("name", sorted(KERNELS))
def test_kernel_argument_names(name):
    listed = getattr(mmcv._ext, name).__doc__.split(") ->")[0].rpartition("(")[2]
    names = [argument.partition(":")[0] for argument in listed.split(", ")]
    assert list(inspect.signature(getattr(ours.kernels, name)).parameters) == names


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("clockwise", [False, True])
def test_box_iou_rotated(mode, aligned, clockwise):
    options = {"mode": mode, "aligned": aligned, "clockwise": clockwise}
    assert_agree("box_iou_rotated", random_boxes(80), random_boxes(80), tolerance=1e-4, **options)


@pytest.mark.parametrize("clockwise", [False, True])
@pytest.mark.parametrize("threshold", [0.01, 0.3, 0.6])
def test_nms_rotated(threshold, clockwise):
    assert_agree("nms_rotated", random_boxes(300), torch.rand(300), threshold, clockwise=clockwise)


@pytest.mark.parametrize("threshold", [-0.5, 0.3, 1.5])
def test_six_columns_and_any_threshold(threshold):
    boxes = torch.column_stack([random_boxes(50), torch.rand(50)])
    assert_agree("nms_rotated", boxes, torch.rand(50), threshold)
    assert_agree("box_iou_rotated", boxes[:20], boxes[20:], tolerance=1e-4)


def corner_boxes(count):
    """On whole numbers, so that some touch, and some IoUs are exactly a threshold."""
    low = torch.randint(20, (count, 2))
    return torch.cat([low, low + torch.randint(1, 9, (count, 2))], 1).float()


@pytest.mark.parametrize("mode", ["iou", "iof"])
@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("offset", [0, 1])
def test_bbox_overlaps(mode, aligned, offset):
    boxes = corner_boxes(80), corner_boxes(80)
    assert_agree("bbox_overlaps", *boxes, mode, aligned, offset, tolerance=1e-6)


@pytest.mark.parametrize("threshold", [0, 0.25, 0.5, 0.71])
@pytest.mark.parametrize("options", [{}, {"offset": 1}, {"score_threshold": 0.4, "max_num": 30}])
def test_upright_nms(threshold, options):
    boxes, scores, labels = corner_boxes(400), torch.rand(400), torch.randint(4, (400,))
    assert_agree("nms", boxes, scores, threshold, **options)
    assert_agree("nms", boxes.numpy(), scores.numpy(), threshold, **options)
    for more in ({}, {"class_agnostic": True}, {"split_thr": 9}):
        settings = {"iou_threshold": threshold} | options | more
        assert_agree("batched_nms", boxes, scores, labels, settings)


@pytest.mark.parametrize("kind", [None, "nms_rotated", "soft_nms"])
def test_batched_nms_of_other_kinds(kind):
    boxes = random_boxes(200) if kind == "nms_rotated" else corner_boxes(200)
    settings = kind and {"type": kind, "iou_threshold": 0.3}
    inputs = boxes, torch.rand(200), torch.randint(3, (200,))
    assert_agree("batched_nms", *inputs, settings, tolerance=1e-6)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_boxes_given_by_their_corners():
    boxes = torch.column_stack([corner_boxes(90) + torch.rand(90, 1), torch.randn(90)])
    assert_agree("boxes_iou_bev", boxes[:40], boxes[40:], tolerance=1e-4)
    assert_agree("nms_bev", boxes, torch.rand(90), 0.2, 60, 20)
    assert_agree("nms_normal_bev", boxes, torch.rand(90), 0.2)


def test_no_boxes():
    assert_agree("box_iou_rotated", torch.zeros(0), random_boxes(3))


def test_points_in_boxes_cpu():
    boxes = random_boxes(40, axes=3).view(2, 20, 7)
    assert_agree("points_in_boxes_cpu", 10 * torch.rand(2, 5000, 3), boxes)


@pytest.mark.parametrize("limits", [(), (32, 16000), (3, 500), (-1, -1), (5, -1)])
def test_voxelization(sweep, limits):
    assert_agree("voxelization", sweep, *GRID, *limits)


@pytest.mark.parametrize("size", [0.05, 0.1, 0.16, 0.2, 0.4, 0.8])
def test_ranges_that_end_halfway_through_a_cell(size):
    for low in range(-8, 1):
        for cells in range(1, 40):
            points = torch.tensor([[low + (cells + step) * size, 0, 0] for step in (-0.5, 0.25)])
            bounds = [low, 0, 0, round(low + (cells + 0.5) * size, 3), 1, 1]
            assert_agree("voxelization", points, [size, 1, 1], bounds, -1, -1)


@pytest.mark.parametrize("pair", [(300, 700), np.array([300, 700])], ids=str)
@pytest.mark.parametrize("training", [False, True])
def test_voxelization_layer(sweep, training, pair):
    actual, expected = (
        kind(*GRID, max_num_points=8, max_voxels=pair).train(training)
        for kind in (ours.Voxelization, mmcv.ops.Voxelization)
    )
    assert_close(actual(input=sweep), expected(input=sweep), rtol=0, atol=0)
    assert repr(actual) == repr(expected)
    assert actual.pcd_shape == expected.pcd_shape
    assert_close(actual.grid_size, expected.grid_size)


def test_deformable_attention_and_its_gradients():
    inputs = [torch.randn(3, 26, 2, 5), torch.rand(3, 7, 2, 2, 4, 2), torch.rand(3, 7, 2, 2, 4)]
    value, locations, weights = (each.requires_grad_() for each in inputs)
    results = []
    for module in (ours, multi_scale_deform_attn):
        output = module.multi_scale_deformable_attn_pytorch(
            value, torch.tensor([[4, 5], [2, 3]]), locations, weights
        )
        results.append((output, torch.autograd.grad(output.square().sum(), inputs)))
    assert_close(*results, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_deformable_attention_under_autocast(dtype):
    value, weights = torch.randn(3, 26, 2, 5).to(dtype), torch.rand(3, 7, 2, 2, 4)
    inputs = value, torch.tensor([[4, 5], [2, 3]]), torch.rand(3, 7, 2, 2, 4, 2), weights
    with torch.autocast("cpu", torch.float16):
        assert_agree("multi_scale_deformable_attn_pytorch", *inputs, tolerance=1e-4)
