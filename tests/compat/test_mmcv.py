"""mmcv's names against plain oracles. `make test-models` compares them with the real library."""

import math

import numpy as np
import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.testing import assert_close as assert_same

from tests.support import oracles
from tests.support.arrays import assert_close

GRID = [0.5, 0.25, 1], [0, 0, 0, 2, 1, 2]


def on(device, *tensors):
    return [tensor.to(device) for tensor in tensors]


def assert_exactly(actual, expected):
    assert_same(actual, expected, rtol=0, atol=0, check_device=False)


def boxes_3d(*shape):
    return 4 * torch.rand(*shape, 7) + 0.2


def footprints(boxes):
    return boxes[..., [0, 1, 3, 4, 6]]


def lattice_points(*shape):
    """Full of ties, duplicates and distances exactly at a radius."""
    return torch.randint(8, (*shape, 3)) / 4


def squared_distances(queries, points):
    return (queries[..., None, :] - points[..., None, :, :]).square().sum(-1)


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


def nearest(queries, points, k):
    """Distances and indices, with infinity and 0 where the points run out."""
    squares, order = squared_distances(queries, points).sort(stable=True)
    spare = (0, k - points.shape[1])
    pad = torch.nn.functional.pad
    return pad(squares.sqrt(), spare, value=math.inf), pad(order, spare).int()


@pytest.mark.parametrize(("count", "k"), [(30, 4), (150, 120), (2, 5)])
def test_knn(device, count, k):
    points, centres = lattice_points(3, count), lattice_points(3, 7)
    expected = nearest(centres, points, k)[1].mT
    assert_exactly(ops.knn(k, *on(device, points, centres)), expected)
    assert_exactly(ops.knn(k, *on(device, points.mT, centres.mT), True), expected)
    assert_exactly(ops.knn(k, points.to(device)), nearest(points, points, k)[1].mT)


@pytest.mark.parametrize("count", [20, 2, 0])
def test_three_nn(device, count):
    target, source = lattice_points(2, 9), lattice_points(2, count).requires_grad_()
    distances, indices = ops.three_nn(*on(device, target, source))
    assert_same((distances, indices), nearest(target, source, 3), check_device=False)
    # Some distances are 0, and some infinite.
    assert torch.autograd.grad(distances.sum(), source)[0].isfinite().all()


def test_three_nn_distances_have_their_gradient(device):
    clouds = [
        torch.rand(2, count, 3).to(device, torch.float64).requires_grad_() for count in (4, 6)
    ]
    assert torch.autograd.gradcheck(lambda *pair: ops.three_nn(*pair)[0], clouds)


def ball_rows(inner, outer, width, points, centres, no_hit):
    rows = []
    for squares in squared_distances(centres, points).tolist():
        hits = [i for i, d in enumerate(squares) if d == 0 or inner**2 <= d < outer**2]
        rows.append((hits + hits[:1] * width if hits else [no_hit] + [0] * width)[:width])
    return torch.tensor(rows, dtype=torch.int32).view(-1, width)


@pytest.mark.parametrize(
    "ball", [(0, 0.5, 3), (0, 0.25, 2), (0.5, 0.75, 4), (1, 2, 3), (0, 9, 200)]
)
def test_ball_query(device, ball):
    points, centres = lattice_points(2, 120), lattice_points(2, 30)
    expected = [ball_rows(*ball, *scene, no_hit=0) for scene in zip(points, centres, strict=True)]
    assert_exactly(ops.ball_query(*ball, *on(device, points, centres)), torch.stack(expected))


@pytest.mark.parametrize("inner", [0, 0.25])
def test_stacked_ball_query_and_grouping(device, inner):
    sizes, centre_sizes = [50, 0, 7, 30], [6, 2, 0, 9]
    points, centres = lattice_points(87), lattice_points(17)
    counts = on(device, torch.tensor(sizes).int(), torch.tensor(centre_sizes).int())
    scenes = zip(points.split(sizes), centres.split(centre_sizes), strict=True)
    rows = [ball_rows(inner, 0.5, 4, *scene, no_hit=-1) for scene in scenes]
    indices = ops.ball_query(inner, 0.5, 4, *on(device, points, centres), *counts)
    assert_exactly(indices, torch.cat(rows))

    groups = [
        torch.stack([scene[i] if 0 <= i < len(scene) else torch.zeros(3) for i in row], 1)
        for scene, table in zip(points.split(sizes), rows, strict=True)
        for row in table.tolist()
    ]
    assert_exactly(ops.grouping_operation(points.to(device), indices, *counts), torch.stack(groups))


@pytest.mark.parametrize("count", [10, 50])
def test_furthest_point_sample(device, count):
    points = torch.rand(3, 40, 3)
    expected = oracles.farthest_point_sample(points, count).int()
    points[1], expected[1] = math.nan, 0
    assert_exactly(ops.furthest_point_sample(points.to(device), count), expected)


def test_gathers_and_their_gradients(device):
    floats = features, weight = torch.randn(2, 4, 9), torch.rand(2, 5, 3)
    features.requires_grad_(), weight.requires_grad_()
    indices = torch.randint(9, (2, 5, 3), dtype=torch.int32)
    groups = torch.stack([scene[:, rows] for scene, rows in zip(features, indices, strict=True)])
    inputs = on(device, features, indices, weight)
    for actual, expected in (
        (ops.grouping_operation(*inputs[:2]), groups),
        (ops.gather_points(inputs[0], inputs[1][..., 1]), groups[..., 1]),
        (ops.three_interpolate(*inputs), torch.einsum("bcms,bms->bcm", groups, weight)),
    ):
        assert actual.is_contiguous()
        assert_close(actual, expected)
        found, wanted = (
            torch.autograd.grad(
                each.square().sum(), floats, retain_graph=True, materialize_grads=True
            )
            for each in (actual, expected)
        )
        assert_same(found, wanted)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_gathers_sum_half_gradients_in_float32(device, dtype):
    features = torch.ones(1, 1, 1, dtype=dtype, device=device, requires_grad=True)
    indices = torch.zeros(1, 1000, 3, dtype=torch.int32, device=device)
    counts = on(device, torch.tensor([1]), torch.tensor([1000]))
    for result in (
        ops.gather_points(features, indices.flatten(1)),
        ops.grouping_operation(features, indices),
        ops.grouping_operation(features[0], indices[0], *counts),
        ops.three_interpolate(features, indices, torch.ones_like(indices, dtype=dtype)),
    ):
        assert result.dtype == dtype
        (gradient,) = torch.autograd.grad(result, features, torch.ones_like(result))
        assert gradient.item() == torch.tensor(3000, dtype=dtype).item()


def test_three_interpolate_multiplies_halves_in_float32(device):
    features, weight = torch.tensor([[[6e4, -6e4, 1]]]).half(), torch.full((1, 1, 3), 2).half()
    indices = torch.arange(3).view(1, 1, 3)
    assert ops.three_interpolate(*on(device, features, indices, weight)).item() == 2


def expected_voxels(points, max_points, max_voxels):
    voxels, coords, counts = oracles.voxelize(points, *GRID, max_points, max_voxels)
    return voxels, coords, counts.int()


def test_voxelization(device):
    points = 2.2 * torch.rand(300, 4)
    layer = ops.Voxelization(*GRID, max_num_points=3, max_voxels=(5, 50))
    assert_exactly(layer(points.to(device)), expected_voxels(points, 3, 5))
    assert_exactly(layer.eval()(points.to(device)), expected_voxels(points, 3, 50))
    assert_exactly(
        ops.voxelization(points.to(device), *GRID, -1), oracles.voxel_coords(points, *GRID)
    )
    assert layer.grid_size.tolist() == [4, 4, 2]


@pytest.mark.parametrize("pair", [np.array([5, 50]), torch.tensor([5, 50]), [np.int32(5), 50]])
def test_voxelization_takes_its_limits_in_any_container(device, pair):
    points = 2.2 * torch.rand(300, 4)
    layer = ops.Voxelization(*map(np.array, GRID), np.int64(3), pair)
    assert_exactly(layer(points.to(device)), expected_voxels(points, 3, 5))
    assert_exactly(layer.eval()(points.to(device)), expected_voxels(points, 3, 50))
    assert_exactly(
        ops.Voxelization(*GRID, 3, pair[0])(points.to(device)), expected_voxels(points, 3, 5)
    )


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(
    ("low", "high", "size", "cells"),
    [(-2, 6.2, 0.4, 21), (-3, 5.4, 0.8, 10), (0, 2.5, 1, 3), (0, 2.3, 1, 2), (0, 69.12, 0.16, 432)],
)
def test_voxel_grids_have_as_many_cells_as_in_mmcv(device, axis, low, high, size, cells):
    # A point in the last cell, and one in the cell beyond it.
    points = torch.tensor([[low + (cells + step) * size, 0, 0] for step in (-0.5, 0.5)])
    points = points.roll(axis, 1).to(device)
    grid = np.roll([size, 1, 1], axis), np.roll([[low, 0, 0], [high, 1, 1]], axis, 1).ravel()
    last = np.roll([cells - 1, 0, 0], axis)[::-1].tolist()
    assert ops.voxelization(points, *grid, -1).tolist() == [last, [-1] * 3]
    assert ops.voxelization(points, *grid)[1].tolist() == [last]

    grid = [torch.tensor(each).float() for each in grid]
    voxels, coords, counts = on(
        device, torch.zeros(2, 1, 3), torch.zeros(2, 3).int(), torch.zeros(2).int()
    )
    kernels.hard_voxelize_forward(points, *grid, voxels, coords, counts, torch.tensor(0), 1, 2)
    assert counts.tolist() == [1, 0]
    kernels.dynamic_voxelize_forward(points, *grid, coords)
    assert coords.tolist() == [last, [-1] * 3]


def test_voxel_kernels_fill_their_callers_tensors(device):
    points, grid = 2.2 * torch.rand(300, 4), [torch.tensor(each).float() for each in GRID]
    coords, counts, cells = (torch.zeros(shape).int() for shape in ((50, 3), (50,), (300, 3)))
    *rooms, cells = on(device, torch.zeros(50, 3, 4), coords, counts, cells)
    found = torch.tensor(0)
    kernels.hard_voxelize_forward(points.to(device), *grid, *rooms, found, 3, 50, NDim=3)
    assert_exactly([room[:found] for room in rooms], expected_voxels(points, 3, 50))
    kernels.dynamic_voxelize_forward(points.to(device), *grid, cells, NDim=3)
    assert_exactly(cells, oracles.voxel_coords(points, *GRID))


@pytest.mark.parametrize("columns", [2, 3, 4])
@pytest.mark.parametrize("reduce", ["max", "mean", "sum"])
def test_dynamic_scatter(device, reduce, columns):
    features = torch.randn(100, 3, requires_grad=True)
    coords = torch.randint(-1, 3, (100, columns), dtype=torch.int32)
    voxels, cells, inverse = oracles.voxel_reduce(features, coords, reduce, return_inverse=True)
    (gradient,) = torch.autograd.grad(voxels, features, voxels)
    inputs = on(device, features, coords)

    results = ops.dynamic_scatter(*inputs, reduce)
    assert_same(results, (voxels, cells), check_device=False)
    assert_close(torch.autograd.grad(results[0], features, results[0])[0], gradient)
    if reduce != "sum":
        assert_exactly(ops.DynamicScatter(*GRID, reduce == "mean")(*inputs), results)

    with torch.no_grad():
        reduced, *indices = kernels.dynamic_point_to_voxel_forward(*inputs, reduce)
        counts = (inverse == torch.arange(len(cells))[:, None]).sum(1)
        assert_exactly(indices, [cells, inverse.int(), counts.int()])
        room = torch.zeros_like(inputs[0])
        kernels.dynamic_point_to_voxel_backward(
            room, reduced, inputs[0], reduced, *indices[1:], reduce
        )
    assert_close(room, gradient)


def test_deformable_attention_takes_any_batch(device):
    levels = torch.tensor([[4, 5], [2, 3]]), torch.tensor([0, 20])
    floats = torch.randn(3, 26, 2, 5), torch.rand(3, 7, 2, 2, 4, 2), torch.rand(3, 7, 2, 2, 4)
    value, locations, weights = (each.requires_grad_() for each in floats)
    expected = oracles.ms_deform_attn(value, *levels, locations, weights)
    gradients = torch.autograd.grad(expected, floats, expected)
    inputs = on(device, value, *levels, locations, weights)

    output = ops.MultiScaleDeformableAttnFunction.apply(*inputs, 2)
    assert_close(output, expected)
    assert_close(ops.multi_scale_deformable_attn_pytorch(*inputs[:2], *inputs[3:]), expected)
    rooms = on(device, *map(torch.zeros_like, floats))
    with torch.no_grad():
        assert_close(kernels.ms_deform_attn_forward(*inputs, im2col_step=2), expected)
        kernels.ms_deform_attn_backward(*inputs, output, *rooms, im2col_step=2)
    for found in (rooms, torch.autograd.grad(output, floats, output)):
        for actual, wanted in zip(found, gradients, strict=True):
            assert_close(actual, wanted)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_deformable_attention_has_the_types_of_mmcv_under_autocast(device, half):
    value = torch.full((1, 1, 1, 1), 1e5, device=device)
    shapes, starts = on(device, torch.tensor([[1, 1]]), torch.tensor([0]))
    samples = on(device, torch.full((1, 1, 1, 1, 1, 2), 0.5), torch.ones(1, 1, 1, 1, 1))
    halves = [each.to(half) for each in (value / 1e5, *samples)]
    with torch.autocast(device.type, half):
        for result in (
            ops.multi_scale_deformable_attn_pytorch(value, shapes, *samples),
            ops.MultiScaleDeformableAttnFunction.apply(value, shapes, starts, *samples, 1),
            kernels.ms_deform_attn_forward(value, shapes, starts, *samples, 1),
        ):
            assert_exactly(result, value[0])
        plain = ops.multi_scale_deformable_attn_pytorch(halves[0], shapes, *halves[1:])
        compiled = ops.MultiScaleDeformableAttnFunction.apply(
            halves[0], shapes, starts, *samples, 1
        )
    assert (plain.dtype, compiled.dtype) == (torch.float32, half)


def test_boxes_and_voxels_compile_without_a_break(device):
    layer = ops.Voxelization([0.4, 1, 1], [-2, 0, 0, 6.2, 9, 9], 3)

    def step(boxes):
        kept = ops.nms3d(boxes, boxes[:, 0], 0.2)
        return kept, ops.boxes_iou3d(boxes, boxes), layer(boxes)

    boxes = boxes_3d(9).to(device)
    assert_exactly(torch.compile(step, fullgraph=True, backend="eager")(boxes), step(boxes))


CLOUD, INDICES = torch.zeros(2, 4, 3), torch.zeros(2, 4, 3, dtype=torch.int32)
COUNTS = torch.tensor([1, 1])
BOXES, SCORES, SAMPLES = (
    torch.ones(2, 5),
    torch.ones(2),
    (torch.ones(1, 1, 1, 1, 1, 2), torch.ones(1, 1, 1, 1, 1)),
)


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("box_iou_rotated", (torch.ones(1, 5), torch.ones(1, 5), "overlap"), "mode"),
        ("diff_iou_rotated_2d", (torch.ones(2, 3, 5), torch.ones(3, 2, 5)), "one shape"),
        ("knn", (2, CLOUD, CLOUD[:1]), r"\[2, 4, 3\] and \[1, 4, 3\]"),
        ("three_nn", (CLOUD[0], CLOUD[0]), "shapes"),
        ("ball_query", (2, 1, 4, CLOUD, CLOUD), "min_radius"),
        ("furthest_point_sample", (CLOUD[0], 2), r"\[B,N,3\]"),
        ("gather_points", (CLOUD, INDICES[:1, 0]), "same B"),
        ("grouping_operation", (CLOUD[0], INDICES[0], COUNTS, COUNTS), r"\[2,S\]"),
        ("three_interpolate", (CLOUD, INDICES, CLOUD[:, :1]), "weight"),
        (
            "box_iou_rotated",
            (BOXES, BOXES[:, :4]),
            r"bboxes2 must have shape \[N,5\+\], got \[2, 4",
        ),
        ("box_iou_rotated", (BOXES, BOXES[:1], "iou", True), "bboxes2 .* like bboxes1"),
        ("boxes_iou3d", (BOXES, BOXES), r"boxes_a must have shape \[N,7\]"),
        ("diff_iou_rotated_3d", (BOXES[None], BOXES[None]), r"box3d1 and box3d2 .*\[B,N,7\]"),
        ("nms_rotated", (BOXES[:, :4], SCORES, 0.5), r"dets must have shape \[N,5\+\]"),
        ("nms_rotated", (BOXES, SCORES[:1], 0.5), "scores"),
        ("nms_rotated", (BOXES, SCORES, 0.5, SCORES[:1]), "labels"),
        ("nms_rotated", (BOXES, SCORES, math.nan), "iou_threshold"),
        ("nms_rotated", (BOXES.int(), SCORES, 0.5), "dets must be"),
        ("nms_rotated", (BOXES, [1, 1], 0.5), "scores must be a tensor, got list"),
        ("nms3d_normal", (torch.ones(2, 7), SCORES[:1], 0.5), "scores"),
        ("points_in_boxes_cpu", (CLOUD, BOXES[None]), "boxes"),
        ("points_in_boxes_part", (CLOUD, torch.ones(1, 1, 7)), "boxes"),
        ("knn", (2, CLOUD, CLOUD[..., :2]), "xyz and center_xyz"),
        ("knn", (2, CLOUD.numpy()), "xyz must be a tensor, got ndarray"),
        ("three_nn", (CLOUD, CLOUD.int()), "source must be"),
        ("ball_query", (0, 1, 4, CLOUD[0], CLOUD[0], COUNTS, 2 * COUNTS), " xyz_batch_cnt"),
        ("furthest_point_sample", (CLOUD, -1), "num_points"),
        ("gather_points", (CLOUD, INDICES[:, 0] + 3), "indices must be from 0 to 2, got 3"),
        ("voxelization", (CLOUD[0], GRID[0], [0, 1]), "coors_range must be 6 numbers"),
        ("voxelization", (CLOUD[0], [0, 1, 1], GRID[1]), "voxel_size must be positive"),
        ("voxelization", (CLOUD[0], *GRID, 3, 2.5), "max_voxels must be an integer"),
        ("Voxelization", (GRID[0], [0, 1], 3), "point_cloud_range"),
        ("dynamic_scatter", (CLOUD[0], INDICES[0, :1]), "coors must have shape .* in feats"),
        ("dynamic_scatter", (CLOUD[0], INDICES[0], "min"), "reduce_type"),
        ("multi_scale_deformable_attn_pytorch", (CLOUD[None], [[9, 9]], *SAMPLES), "shape"),
    ],
)
def test_bad_input_is_named(name, arguments, complaint):
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{complaint}") as caught:
        getattr(ops, name)(*arguments)
    assert "format" not in str(caught.value)


def test_a_layer_names_itself_and_its_own_arguments():
    with pytest.raises(ValueError, match=r"^Voxelization: max_num_points must be at least"):
        ops.Voxelization(*GRID, -2)(CLOUD[0])
    with pytest.raises(ValueError, match=r"^DynamicScatter: coors .* as in points"):
        ops.DynamicScatter(*GRID, True)(CLOUD[0], INDICES[0, :1])
