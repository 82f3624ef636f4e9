import bevops
import pytest
import torch
from bevops.compat import mx_driving

from tests.compat.mx_driving.common import assert_as_plain
from tests.support import oracles
from tests.support.arrays import assert_close
from tests.support.operator_cases import CASES


def test_five_columns_are_corners_that_turn_the_other_way(device):
    a, b = 4 * torch.rand(2, 20, 5)
    expected = oracles.boxes_overlap_bev(a, b, format="xyxyr", clockwise=False)
    assert_close(mx_driving.boxes_overlap_bev(a.to(device), b.to(device)), expected)


def test_seven_columns_are_centres(device):
    a, b = 4 * torch.rand(2, 20, 7)
    for function, mode in (
        (mx_driving.boxes_overlap_bev, "overlap"),
        (mx_driving.boxes_iou_bev, "iou"),
    ):
        assert_close(
            function(a.to(device), b.to(device)), oracles.boxes_overlap_bev(a, b, "xyzwhdr", mode)
        )


def test_radius_gives_int32(device):
    points, ptr, ids = torch.rand(30, 2), [0, 10, 30], (torch.arange(30) >= 10).long()
    expected = oracles.radius(points, points, 0.4, ids, ids, 3).int()
    for array in (points.to(device), points.numpy()):
        edges = torch.as_tensor(mx_driving.radius(array, array, ptr, ptr, 0.4, 3))
        torch.testing.assert_close(edges.cpu(), expected)


def test_sampling_names(device):
    image, grid = torch.randn(1, 3, 4, 5), 4 * torch.rand(1, 6, 7, 2) - 2
    options = ("bicubic", "reflection", True)
    assert_close(
        mx_driving.grid_sampler2d_v2(image.to(device), grid.to(device), *options),
        oracles.grid_sample(image, grid, *options),
    )


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(
    ("name", "operator", "half_becomes"),
    [
        ("geometric_kernel_attention", "geometric_kernel_attention", torch.bfloat16),
        ("deformable_aggregation", "deformable_aggregation", torch.bfloat16),
        ("multi_scale_deformable_attn", "ms_deform_attn", torch.float32),
    ],
)
def test_attention_names_and_their_types(device, name, operator, half_becomes, autocast):
    case, function = CASES[operator], getattr(mx_driving, name)
    features, *others = case.inputs(device)
    with torch.autocast(device.type, torch.bfloat16, enabled=autocast):
        full, half = function(features, *others), function(features.bfloat16(), *others)
    assert (full.dtype, half.dtype) == (torch.float32, half_becomes if autocast else torch.bfloat16)
    assert_close(full, case.expected(features, *others))


def test_levels_may_be_floats(device):
    case = CASES["deformable_aggregation"]
    inputs = case.inputs(device)
    floats = [each.float() for each in inputs]
    assert_close(mx_driving.deformable_aggregation(*floats), case.expected(*inputs))


@pytest.mark.parametrize("autocast", [False, True])
def test_pooling_names_and_their_types(device, autocast):
    case = CASES["bev_pool"]
    depth, features, *ranks = case.inputs(device)
    ranks = [each.int() for each in bevops.sort_bev_ranks(*ranks)]
    lengths = ranks[2].unique(return_counts=True)[1]
    arguments = (depth, features, *ranks, case.options["shape"])
    expected = case.expected(depth, features, *ranks)
    intervals = lengths.cumsum(0) - lengths, lengths
    with torch.autocast(device.type, torch.bfloat16, enabled=autocast):
        grids = mx_driving.bev_pool_v3(*arguments), mx_driving.bev_pool_v2(*arguments, *intervals)
        floats = [each.float() for each in ranks]
        of_half = mx_driving.bev_pool_v2(depth, features.half(), *floats, arguments[-1], *intervals)
    assert [grid.dtype for grid in (*grids, of_half)] == [torch.float32] * 3
    for grid in grids:
        assert_close(grid, expected)
    assert_close(of_half, expected, torch.float16)


@pytest.mark.parametrize("rows", [None, torch.zeros(1)])
def test_pooling_without_depth_reads_any_features_as_rows(device, rows):
    features, coords = torch.randn(2, 1, 2, 3, 4), torch.randint(2, (10, 4))
    y, x, z, scene = coords.T
    shape = (2, 2, 2, 2, 4)
    expected = torch.zeros(shape).index_put((scene, z, y, x), features.view(-1, 4)[:10], True)
    with torch.autocast(device.type, torch.bfloat16):
        grid = mx_driving.bev_pool_v3(
            None, features.to(device), None, rows, coords.to(device), shape
        )
    assert grid.dtype == torch.float32
    assert_close(grid, expected.movedim(4, 1))


def test_no_boxes_may_come_without_columns(device):
    nothing, boxes = torch.zeros(0, device=device), torch.ones(3, 7, device=device)
    assert mx_driving.boxes_overlap_bev(nothing, boxes[:, :5]).shape == (0, 3)
    assert mx_driving.boxes_iou_bev(boxes, nothing).shape == (3, 0)


ONES, RANKS = torch.ones(1, 1, 1, 1, 1), [torch.tensor([0])] * 3


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("boxes_iou_bev", (torch.ones(1, 7), torch.ones(1, 5)), r"boxes_b must have shape \[N,7\]"),
        ("grid_sampler2d_v2", (ONES[0], torch.ones(1, 1, 1, 2), "cubic"), "mode"),
        ("multi_scale_deformable_attn", (ONES, [[1, 1]], [0], ONES, ONES), "value"),
        ("bev_pool_v3", (ONES, ONES[0], *RANKS, [1] * 5), "feat must have shape"),
        (
            "bev_pool_v3",
            (None, ONES, None, None, torch.zeros(2, 4).int(), [1] * 5),
            "without depth",
        ),
        ("bev_pool_v2", (ONES, ONES, *RANKS, [1], None, None), "bev_feat_shape must be"),
    ],
)
def test_bad_input_is_named(name, arguments, complaint):
    with pytest.raises(ValueError, match=f"^{name}: {complaint}"):
        getattr(mx_driving, name)(*arguments)


def test_bev_pool_sums_points(device):
    features, grid = torch.randn(90, 6, requires_grad=True), (2, 3, 4, 5)
    scene, d, h, w = (torch.randint(size, (90,)) for size in grid)
    expected = torch.zeros(*grid, 6).index_put((scene, d, h, w), features, True).movedim(4, 1)
    coords = torch.stack([h, w, d, scene], 1).int()
    assert_as_plain(
        mx_driving.bev_pool(features.to(device), coords.to(device), *grid), expected, features
    )
    assert_close(
        torch.from_numpy(mx_driving.bev_pool(features.detach().numpy(), coords.numpy(), *grid)),
        expected,
    )
