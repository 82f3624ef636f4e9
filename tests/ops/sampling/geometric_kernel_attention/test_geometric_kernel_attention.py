import math

import bevops
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, channel_counts, layouts, seeds

attention = bevops.geometric_kernel_attention
backward = bevops.geometric_kernel_attention_backward


def check_against_indexing(
    device, shape, levels, dtype=torch.float32, location_type=torch.float32, layout=torch.clone
):
    batch, queries, heads, channels, points = shape
    shapes = torch.tensor(levels)
    # Levels need not touch one another, or fill `value`.
    starts = (shapes.prod(1) + 1).cumsum(0) - shapes.prod(1)
    value = torch.randn(batch, int(starts[-1] + shapes[-1].prod()) + 2, heads, channels).to(dtype)
    spread = 1.6 * torch.rand(batch, queries, heads, len(levels), points, 2) - 0.3
    locations = (spread * shapes.flip(1)[:, None]).to(location_type)
    weights = torch.randn(locations.shape[:-1]).to(
        torch.promote_types(dtype, torch.float32) if queries % 2 else dtype
    )
    grad = torch.randn(batch, queries, heads * channels).to(dtype)

    leaves = [t.double().requires_grad_() for t in (value, weights)]
    expected = oracles.geometric_kernel_attention(leaves[0], shapes, starts, locations, leaves[1])
    inputs = [layout(t.to(device)) for t in (value, shapes.int(), starts, locations, weights)]
    assert_close(attention(*inputs), expected)
    gradients = backward(layout(grad.to(device)), *inputs)
    assert [g.dtype for g in gradients] == [value.dtype, weights.dtype]
    for actual, wanted in zip(
        gradients, torch.autograd.grad(expected, leaves, grad.double()), strict=True
    ):
        assert_close(actual, wanted)


@given(
    seeds,
    st.tuples(
        st.integers(1, 3), st.integers(1, 70), st.integers(1, 4), channel_counts, st.integers(1, 17)
    ),
    st.lists(st.tuples(st.integers(1, 20), st.integers(1, 20)), min_size=1, max_size=4),
    st.sampled_from(FLOATS),
    st.sampled_from([*FLOATS, torch.int32, torch.int64]),
    layouts,
)
def test_matches_indexing(backend, seed, shape, levels, dtype, location_type, layout):
    torch.manual_seed(seed)
    check_against_indexing(backend, shape, levels, dtype, location_type, layout)


@pytest.mark.parametrize(
    "shape",
    [(1, 3, 9, 7, 3000), (1, 5003, 1, 64, 15), (2, 257, 3, 300, 4)],
    ids=["far over 256 taps", "one head, partial sums", "channel blocks"],
)
def test_large_calls(device, shape):
    check_against_indexing(device, shape, [(6, 9), (3, 5)])


def one_row(device, xs, dtype=torch.float32):
    """A level of 1 x 4 pixels that hold 10, 20, 30 and 40, read at each of `xs`."""
    value = torch.tensor([10.0, 20, 30, 40], device=device).view(1, 4, 1, 1)
    locations = torch.tensor([[x, 0] for x in xs], dtype=dtype, device=device).view(
        1, -1, 1, 1, 1, 2
    )
    return value, [[1, 4]], [0], locations, value.new_ones(locations.shape[:-1])


def test_backward_credits_the_pixel_that_forward_read(backend):
    inputs = one_row(backend, [1.7])
    output = attention(*inputs)
    grad_value, grad_weights = backward(torch.ones_like(output), *inputs)
    assert (output.item(), grad_weights.item()) == (20, 20)
    assert grad_value.flatten().tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize(
    ("xs", "dtype", "expected"),
    [
        ([1e30, -1e30, math.inf, -math.inf, -0.9], torch.float32, [40, 10, 40, 10, 10]),
        ([2**32 + 1, -(2**32) + 2, 2**63 - 1, -(2**63)], torch.int64, [40, 10, 40, 10]),
        ([2 - 1e-12], torch.float64, [20]),
    ],
)
def test_locations_are_clamped_before_they_are_narrowed(backend, xs, dtype, expected):
    assert attention(*one_row(backend, xs, dtype)).flatten().tolist() == expected


def test_a_nan_location_stays_local(backend):
    inputs = one_row(backend, [0, math.nan, 3])
    output = attention(*inputs)
    assert_close(output.flatten(), torch.tensor([10, math.nan, 40]))
    assert backward(torch.ones_like(output), *inputs)[0].flatten().tolist() == [1, 0, 0, 1]


def test_a_head_major_view_costs_no_more_workspace():
    def workspace(value):
        rest = [bevops.ArraySpec(shape) for shape in ((2, 50, 8, 1, 4, 2), (2, 50, 8, 1, 4))]
        made = bevops.plan("geometric_kernel_attention", value, [[100, 100]], [0], *rest)
        return made.variant, made.workspace_bytes

    value = torch.empty(2, 8, 10_000, 32).transpose(1, 2)
    assert workspace(value) == workspace(value.contiguous())
    assert workspace(value)[0] == "in_place"


@pytest.mark.parametrize(("levels", "points", "channels"), [(0, 2, 3), (1, 0, 3), (1, 2, 0)])
def test_empty_sums_are_zero(backend, levels, points, channels):
    value, weights = (
        torch.ones(1, 4, 2, channels, device=backend),
        torch.ones(1, 3, 2, levels, points, device=backend),
    )
    shapes, starts = torch.tensor([[2, 2]])[:levels], [0][:levels]
    inputs = (value, shapes, starts, weights.new_zeros(*weights.shape, 2), weights)
    output = attention(*inputs)
    assert output.shape == (1, 3, 2 * channels)
    for result in (output, *backward(torch.ones_like(output), *inputs)):
        assert result.count_nonzero() == 0


@pytest.mark.parametrize(("queries", "points"), [(300_000, 1), (2, 150_000)])
@pytest.mark.usefixtures("without_atomics")
def test_many_reads_of_one_key_do_not_drift(device, queries, points):
    value = torch.full((1, 4096, 1, 4), 0.1, device=device)
    locations = torch.zeros(1, queries, 1, 1, points, 2, device=device)
    inputs = value, [[64, 64]], [0], locations, torch.full_like(locations[..., 0], 0.7)
    output = attention(*inputs)
    assert_close(output, torch.full(output.shape, 0.07 * points))
    grad, _ = backward(torch.ones_like(output), *inputs)
    assert_close(grad[0, 0, 0], torch.full((4,), 0.7 * queries * points))
