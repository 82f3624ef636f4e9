import bevops
import oracles
import torch
from arrays import assert_close
from bevops.compat import mx_driving
from operator_cases import CASES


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
    assert mx_driving.geometric_kernel_attention is bevops.geometric_kernel_attention


def test_camera_names(device):
    assert mx_driving.multi_scale_deformable_attn is bevops.ms_deform_attn
    assert mx_driving.deformable_aggregation is bevops.deformable_aggregation
    case = CASES["bev_pool"]
    depth, features, *ranks = case.inputs(device)
    ranks = [each.int() for each in bevops.sort_bev_ranks(*ranks)]
    lengths = ranks[2].unique(return_counts=True)[1]
    arguments = (depth, features, *ranks, case.options["shape"])
    expected = case.expected(depth, features, *ranks)
    assert_close(mx_driving.bev_pool_v3(*arguments), expected)
    assert_close(mx_driving.bev_pool_v2(*arguments, lengths.cumsum(0) - lengths, lengths), expected)
