import math

import bevops
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, channel_counts, layouts, seeds
from tests.support.operator_cases import CASES

sides = st.tuples(st.integers(1, 9), st.integers(1, 9))
both = pytest.mark.parametrize(
    "case", [CASES["ms_deform_attn"], CASES["deformable_aggregation"]], ids=lambda case: case.name
)


def pyramid(levels):
    shapes = torch.tensor(levels)
    sizes = shapes.prod(-1)
    return int(sizes.sum()), shapes, sizes.flatten().cumsum(0).view_as(sizes) - sizes


def locations_of(*shape):
    """Never on a pixel's centre, where the slope jumps, and often outside."""
    return (2 * torch.randint(-100, 600, (*shape, 2)) + 1) / 1024


def check(name, device, layout, features, shapes, starts, locations, weights):
    def run(function, convert):
        leaves = [convert(t).requires_grad_() for t in (features, locations, weights)]
        output = function(leaves[0], shapes, starts, *leaves[1:])
        grad = torch.arange(output.numel()).view(output.shape) % 5 - 2
        return output, *torch.autograd.grad(output, leaves, grad.to(output))

    actual = run(getattr(bevops, name), lambda t: layout(t.to(device)))
    for a, e in zip(actual, run(getattr(oracles, name), lambda t: t.double()), strict=True):
        assert_close(a, e)


@given(
    seeds, st.lists(sides, min_size=1, max_size=4), channel_counts, st.sampled_from(FLOATS), layouts
)
def test_attention_matches_the_oracle(backend, seed, levels, channels, dtype, layout):
    torch.manual_seed(seed)
    batch, heads, points = torch.randint(1, 4, (3,)).tolist()
    keys, *metadata = pyramid(levels)
    locations = locations_of(batch, seed % 90 + 1, heads, len(levels), points)
    value, weights = torch.randn(batch, keys, heads, channels), torch.rand(locations.shape[:-1])
    check(
        "ms_deform_attn", backend, layout, value.to(dtype), *metadata, locations, weights.to(dtype)
    )


@given(seeds, channel_counts, st.sampled_from(FLOATS), layouts)
def test_aggregation_matches_the_oracle(backend, seed, channels, dtype, layout):
    torch.manual_seed(seed)
    batch, points, cameras, levels, groups = torch.randint(1, 4, (5,)).tolist()
    keys, *metadata = pyramid(torch.randint(1, 8, (cameras, levels, 2)).tolist())
    locations = locations_of(batch, seed % 60 + 1, points, cameras)
    features, weights = (
        torch.randn(batch, keys, groups * channels),
        torch.rand(*locations.shape[:-1], levels, groups),
    )
    check(
        "deformable_aggregation",
        backend,
        layout,
        features.to(dtype),
        *metadata,
        locations,
        weights.to(dtype),
    )


def test_few_queries_of_a_large_pyramid(backend):
    keys, *metadata = pyramid([(90, 120), (1, 1)])
    for dtype in (torch.float32, torch.float16):
        value, weights = torch.randn(1, keys, 2, 20).to(dtype), torch.rand(1, 3, 2, 2, 4)
        check(
            "ms_deform_attn",
            backend,
            torch.clone,
            value,
            *metadata,
            locations_of(*weights.shape),
            weights,
        )


def test_aggregation_drops_the_edge_whatever_its_weight(backend):
    xs = [0, 1, -math.inf, 0.5]
    locations = torch.tensor([[x, 0.5] for x in xs], device=backend).view(1, 1, 4, 1, 2)
    weights = torch.tensor([1, math.nan, math.inf, 3], device=backend).view(1, 1, 4, 1, 1, 1)
    inputs = (torch.full((1, 1, 1), 2.0, device=backend), [[[1, 1]]], [[0]], locations, weights)
    output = bevops.deformable_aggregation(*inputs)
    assert output.item() == 6
    features, moves, each = bevops.deformable_aggregation_backward(torch.ones_like(output), *inputs)
    assert (features.item(), each.flatten().tolist()) == (3, [0, 0, 0, 2])
    assert not moves[:, :, :3].any()


@both
def test_non_finite_numbers_stay_local(case, backend):
    features, shapes, starts, locations, weights = case.inputs(backend)
    locations[:, 1], locations[:, 2], locations[:, 3] = math.nan, math.inf, -1e30
    inputs = (shapes, starts, locations, weights)
    output = case(torch.full_like(features, math.inf), *inputs)
    assert output[:, 1].isnan().all()
    assert not output[:, 2:4].any()

    backward = getattr(bevops, f"{case.name}_backward")
    grad = torch.ones_like(output)
    others = (grad[:, ::4], features, shapes, starts, locations[:, ::4], weights[:, ::4])
    assert_close(backward(grad, features, *inputs)[0], backward(*others)[0].cpu())


@both
@pytest.mark.parametrize("weight", [math.inf, -math.inf, math.nan])
def test_a_sample_outside_adds_nothing_whatever_its_weight(case, backend, weight):
    features, shapes, starts, locations, weights = case.inputs(backend)
    locations[:, 1, ..., 0], locations[:, 2, ..., 1], locations[:, 3] = -3, 4, math.inf
    locations[:, 4] = math.nan
    backward = getattr(bevops, f"{case.name}_backward")

    def results(weight_outside):
        weights[:, 1:5] = weight_outside
        output = case(features, shapes, starts, locations, weights)
        return output, *backward(
            torch.ones_like(output), features, shapes, starts, locations, weights
        )

    actual, expected = results(weight), results(1)
    for a, e in zip(actual, expected, strict=True):
        assert_close(a, e.cpu())
    output, _, moves, each = actual
    assert not any(t[:, 1:4].any() for t in (output, moves, each))
    assert output[:, 4].isnan().all()


def test_an_infinite_weight_on_the_edge_counts_for_the_pixels_inside(backend):
    value = torch.ones(1, 4, 1, 1, device=backend)
    locations = torch.full((1, 1, 1, 1, 1, 2), 0.125, device=backend)
    weights = torch.full((1, 1, 1, 1, 1), math.inf, device=backend)
    assert bevops.ms_deform_attn(value, [[2, 2]], [0], locations, weights).item() == math.inf


@pytest.mark.parametrize("name", ["ms_deform_attn", "deformable_aggregation"])
@pytest.mark.parametrize(("queries", "points"), [(300_000, 1), (2, 150_000)])
@pytest.mark.usefixtures("without_atomics")
def test_many_samples_of_one_pixel_do_not_drift(device, name, queries, points):
    value = torch.full((1, 4096, 1, 4), 0.1, device=device)
    locations = torch.full((1, queries, 1, 1, points, 2), 0.5 / 64, device=device)
    weights = torch.full(locations.shape[:-1], 0.7, device=device)
    inputs = value, [[64, 64]], [0], locations, weights
    if name == "deformable_aggregation":
        locations, weights = locations.view(1, queries, points, 1, 2), weights.movedim(4, 2)
        inputs = value[:, :, 0], [[[64, 64]]], [[0]], locations, weights[..., None]
    output = getattr(bevops, name)(*inputs)
    assert_close(output, torch.full(output.shape, 0.07 * points))
    grad = getattr(bevops, f"{name}_backward")(torch.ones_like(output), *inputs)[0]
    assert_close(grad[0, 0].flatten(), torch.full((4,), 0.7 * queries * points))


@both
def test_a_second_derivative_is_refused(case, device):
    inputs = case.inputs(device, requires_grad=True)
    (first,) = torch.autograd.grad(case(*inputs).sum(), inputs[3], create_graph=True)
    with pytest.raises(NotImplementedError, match=f"{case.name}: second derivatives"):
        first.sum().backward()


@both
def test_no_array_of_samples_is_made(case):
    features, *rest = case.inputs("cpu", 100_000)
    wide = features.repeat_interleave(16, -1)
    planned = bevops.plan(case.name, wide, *rest, platform=bevops.Platform(4, 1 << 20, 64))
    assert planned.workspace_bytes < 2 << 20
