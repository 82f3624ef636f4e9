"""The portable forms keep the kernels' rules where the runtimes' own operators have others."""

from math import inf, nan

import bevops
import pytest
import torch

from tests.onnx.portable_runs import assert_agrees, call_of, each_runtime, in_onnxruntime
from tests.support.operator_cases import CASES

pytestmark = each_runtime


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def spoil(tensor, *numbers):
    """Writes the numbers far apart, so that each has results of its own."""
    flat = tensor.view(-1)
    flat[torch.arange(len(numbers)) * (len(flat) // len(numbers)) + 1] = torch.tensor(numbers)


@pytest.mark.parametrize("label", ["grid_sample", "grid_sample 3-D"])
@pytest.mark.parametrize("padding", ["zeros", "border"])
def test_a_grid_that_is_not_finite(runtime, label, padding):
    image, grid = CASES[label].inputs("cpu")
    spoil(grid, nan, inf, -inf, 1e30, -1e12)
    for mode in ("bilinear", "nearest", "bicubic")[: 3 - (grid.ndim == 5)]:
        assert_agrees(runtime, call_of(bevops.grid_sample, image, grid, mode, padding))


@pytest.mark.parametrize("mode", ["bilinear", "nearest", "bicubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [False, True])
def test_a_grid_on_the_pixels_edges_and_far_outside(runtime, mode, padding, align_corners):
    side = torch.arange(-44, 45) / 8
    grid = torch.cartesian_prod(side, side)[None, None]
    size = 4 + align_corners  # so that every position is exact
    images = torch.randn(1, 2, size, size), torch.randn(1, 2, 1, size), torch.randn(1, 2, size, 1)
    options = mode, padding, align_corners
    assert_agrees(runtime, *(call_of(bevops.grid_sample, each, grid, *options) for each in images))


@pytest.mark.parametrize(
    "name", ["ms_deform_attn", "deformable_aggregation", "geometric_kernel_attention"]
)
@pytest.mark.parametrize("free", [False, True])
def test_locations_that_are_not_finite(runtime, name, free):
    *pyramid, locations, weights = CASES[name].inputs("cpu", 9)
    spoil(locations, nan, inf, -inf, 1e30, -1e12)
    if name != "geometric_kernel_attention":  # which has no outside
        locations[0, 2], weights[0, 2] = 7, inf
    assert_agrees(runtime, call_of(CASES[name], *pyramid, locations, weights), free=free)


def test_locations_in_whole_pixels(runtime):
    *pyramid, locations, weights = CASES["geometric_kernel_attention"].inputs("cpu")
    function = bevops.geometric_kernel_attention
    assert_agrees(runtime, call_of(function, *pyramid, locations.int(), weights))


def test_offsets_that_are_not_finite(runtime):
    image, offset, weight, bias, mask = CASES["deform_conv2d"].inputs("cpu", 8)
    spoil(offset, nan, inf, -inf, 1e30)
    offset[1, :2], mask[1, 0] = -50, inf
    assert_agrees(runtime, call_of(CASES["deform_conv2d"], image, offset, weight, bias, mask))


@pytest.mark.parametrize("name", ["roi_align", "roi_align_rotated"])
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("aligned", [False, True])
def test_odd_boxes(runtime, name, ratio, aligned):
    rows = [[1, 1, 3, 3], [nan, 1, 3, 3], [1, 1, inf, 3], [4, 3, -1, -2], [2, 1, 2, 0]]
    rows += [[3, 1, 1, 3], [1, 1, 1.25, 1.25], [-40, -40, -38, -37], [-3, -3, 9, 9]]
    boxes = torch.tensor([[i % 2, *row, 0.3 * i] for i, row in enumerate(rows)])
    boxes = boxes[:, :5] if name == "roi_align" else boxes
    options = (2, 3), 1.0, ratio, aligned
    assert_agrees(runtime, call_of(getattr(bevops, name), torch.randn(2, 3, 5, 6), boxes, *options))


ODD_VALUES = torch.tensor([2, 2, -1, nan, 5, nan, -inf, -inf, inf, 1, -3, -3])
GROUPS = torch.tensor([0, 0, 0, 2, 2, 2, 3, 3, 5, 5, 6, 6])


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_ties_empty_groups_and_values_that_are_not_finite(runtime, reduce):
    values, options = torch.stack([ODD_VALUES, -ODD_VALUES.roll(1)], 1), {}
    if reduce in ("min", "max"):
        options = {"return_indices": True}
    assert_agrees(runtime, call_of(bevops.scatter, values, GROUPS, reduce, size=8, **options))
    offsets = torch.tensor([1, 1, 3, 6, 8, 8, 11])
    assert_agrees(runtime, call_of(bevops.segment, values, offsets, reduce, **options))


def test_a_sum_of_integers_wraps_and_their_mean_does_not(runtime):
    values = torch.tensor([2**31 - 1, 2**31 - 2, -7, 2], dtype=torch.int32)
    # OpenVINO has no wider integers.
    for reduce in ("sum", "mean")[: 1 + (runtime is in_onnxruntime)]:
        assert_agrees(runtime, call_of(bevops.segment, values, [0, 2, 4], reduce))


def test_softmax_of_any_magnitude(runtime):
    values = torch.stack([ODD_VALUES, ODD_VALUES.roll(1), torch.randn(12) * 1e30], 1)
    assert_agrees(runtime, call_of(bevops.scatter_softmax, values, GROUPS))


@pytest.mark.parametrize("reduce", ["max", "sum", "mean"])
def test_pools_of_no_site_and_of_values_that_are_not_finite(runtime, reduce):
    table = torch.tensor([[-1, -1, -1], [2, -1, 10], [4, 3, -1], [3, 4, 0], [6, 9, -1], [8, 9, 9]])
    assert_agrees(runtime, call_of(bevops.sparse_pool, ODD_VALUES[:, None], table, reduce))


def test_many_rows_in_one_group(runtime):
    """Threads that raced on a group would lose some of these whole numbers."""
    values, index = torch.randint(9, (20_000, 16)).float(), torch.randint(2, (20_000,))
    assert_agrees(runtime, call_of(bevops.scatter, values, index))


def test_optional_inputs_may_be_missing(runtime):
    _, features, _, *ranks = CASES["bev_pool"].inputs("cpu")
    assert_agrees(runtime, call_of(bevops.bev_pool, None, features, None, *ranks, (2, 2, 3, 5, 5)))
    assert_agrees(runtime, call_of(bevops.sparse_conv, *CASES["sparse_conv"].inputs("cpu")[:3]))


def test_an_inverse_convolution_on_sites_that_repeat(runtime):
    coords = torch.tensor([[0, 1, 1], [0, 1, 1], [0, 2, 3], [1, 0, 0]])
    weight, calls = torch.randn(3, 3, 3, 2), []
    for sites in (coords, coords[1:], coords[:0]):
        _, _, table = bevops.sparse_neighbors(sites, (4, 4), 3, kind="regular", stride=2, padding=1)
        features = torch.randn(len(table), 2)
        calls.append(call_of(bevops.sparse_conv, features, weight, table, inverse_rows=len(sites)))
    assert_agrees(runtime, *calls, live=["rows"])
