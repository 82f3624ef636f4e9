"""mmcv's names against plain oracles. `make test-models` compares them with the real library."""

import math

import oracles
import pytest
import torch
from arrays import assert_close
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.testing import assert_close as assert_same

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


def test_overlaps_keep_the_type_and_pass_no_gradient(device):
    boxes = boxes_3d(3).to(device, torch.float16).requires_grad_()
    flat = footprints(boxes)
    for result in (
        ops.box_iou_rotated(flat, flat),
        ops.boxes_overlap_bev(boxes, boxes),
        ops.boxes_iou3d(boxes, boxes),
    ):
        assert (result.dtype, result.requires_grad) == (torch.float16, False)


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
    assert not distances.requires_grad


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
    features, weight = torch.randn(2, 4, 9, requires_grad=True), torch.rand(2, 5, 3)
    indices = torch.randint(9, (2, 5, 3), dtype=torch.int32)
    groups = torch.stack([scene[:, rows] for scene, rows in zip(features, indices, strict=True)])
    inputs = on(device, features, indices)
    weights = weight.to(device, copy=True).requires_grad_()
    for actual, expected in (
        (ops.grouping_operation(*inputs), groups),
        (ops.gather_points(inputs[0], inputs[1][..., 1]), groups[..., 1]),
        (ops.three_interpolate(*inputs, weights), torch.einsum("bcms,bms->bcm", groups, weight)),
    ):
        assert actual.is_contiguous()
        assert_close(actual, expected)
        (wanted,) = torch.autograd.grad(expected.square().sum(), features, retain_graph=True)
        found = torch.autograd.grad(
            actual.square().sum(), (features, weights), retain_graph=True, allow_unused=True
        )
        assert_close(found[0], wanted)
        assert found[1] is None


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


def test_voxel_kernels_fill_their_callers_tensors(device):
    points, grid = 2.2 * torch.rand(300, 4), [torch.tensor(each).float() for each in GRID]
    coords, counts, cells = (torch.zeros(shape).int() for shape in ((50, 3), (50,), (300, 3)))
    *rooms, cells = on(device, torch.zeros(50, 3, 4), coords, counts, cells)
    found = torch.tensor(0)
    kernels.hard_voxelize_forward(points.to(device), *grid, *rooms, found, 3, 50, NDim=3)
    assert_exactly([room[:found] for room in rooms], expected_voxels(points, 3, 50))
    kernels.dynamic_voxelize_forward(points.to(device), *grid, cells, NDim=3)
    assert_exactly(cells, oracles.voxel_coords(points, *GRID))


@pytest.mark.parametrize("columns", [3, 4])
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


CLOUD, INDICES = torch.zeros(2, 4, 3), torch.zeros(2, 4, 3, dtype=torch.int32)
COUNTS = torch.tensor([1, 1])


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
    ],
)
def test_bad_input_is_named(name, arguments, complaint):
    with pytest.raises(ValueError, match=f"^{name}: .*{complaint}"):
        getattr(ops, name)(*arguments)
