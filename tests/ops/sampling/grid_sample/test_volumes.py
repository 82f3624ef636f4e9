import itertools
import math
from functools import partial

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import assert_close, assert_same, channel_counts, seeds
from tests.support.comparing import assert_agree, channels_last, image_layouts, mostly_float64

EVERY_OPTION = [
    {"mode": mode, "padding_mode": padding, "align_corners": corners}
    for mode, padding, corners in itertools.product(
        ["bilinear", "nearest"], ["zeros", "border", "reflection"], [False, True]
    )
]
every_option = pytest.mark.parametrize("options", EVERY_OPTION, ids=lambda o: str([*o.values()]))
sides = st.tuples(*[st.integers(1, 9)] * 3)


def exact_grid(*shape):
    """No type rounds these coordinates, so all pick the same voxel."""
    return torch.randint(-200, 200, (*shape, 3)) / 128


def check(device, volume, grid, options, layout=torch.clone):
    functions = (partial(f, **options) for f in (bevops.grid_sample, oracles.grid_sample))
    assert_agree(*functions, [volume, grid], [0, 1], device, layout)


def everything(device, volume, grid, options):
    volume, grid = volume.to(device), grid.to(device)
    result = bevops.grid_sample(volume, grid, **options)
    grads = bevops.grid_sample_backward(torch.ones_like(result), volume, grid, **options)
    return [t.cpu() for t in (result, *grads)]


@settings(max_examples=30)
@given(
    seeds,
    st.tuples(st.integers(1, 3), channel_counts),
    sides,
    sides,
    st.sampled_from(EVERY_OPTION),
    mostly_float64,
    image_layouts,
)
def test_matches_pytorch(backend, seed, leading, shape, size, options, dtype, layout):
    torch.manual_seed(seed)
    volume = torch.randn(*leading, *shape).to(dtype)
    check(backend, volume, exact_grid(leading[0], *size), options, layout)


@every_option
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 4, 5)], ids=str)
def test_every_option_on_whole_voxels_and_edges(backend, options, shape):
    steps = torch.arange(-2, 2.1, 0.25).double()
    grid = torch.stack(torch.meshgrid(steps, steps, steps, indexing="ij"), -1)[None]
    check(backend, torch.randn(1, 2, *shape).double(), grid, options)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 70, 8, 30, 30), (2, 2, 2)),
        ((2, 20, 10, 30, 30), (8, 20, 20)),
        ((1, 3, 2, 2, 2), (30,) * 3),
    ],
    ids=["few samples", "channel blocks", "crowded voxels"],
)
def test_large_calls(device, shape, size, layout):
    check(device, torch.randn(shape), exact_grid(shape[0], *size), {}, layout)


@every_option
def test_nan_coordinates_stay_local(backend, options):
    volume, grid = torch.randn(1, 4, 3, 5, 6), exact_grid(1, 1, 1, 20)
    grid[0, 0, 0, :3].fill_diagonal_(math.nan)
    result, grad_volume, grad_grid = everything(backend, volume, grid, options)
    expected = everything(backend, volume, grid[:, :, :, 3:], options)
    assert result[..., :3].isnan().all()
    assert_same([result[..., 3:], grad_grid[:, :, :, 3:]], expected[::2])
    assert_close(grad_volume, expected[1])


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("far", [math.inf, -math.inf, 3e38, -(2.0**32)])
def test_far_coordinates_are_outside(backend, mode, far):
    volume, axes = torch.randn(1, 4, 3, 5, 6), torch.eye(3).view(1, 1, 1, 3, 3)
    grid = torch.where(axes > 0, far, 0.25)
    assert not any(t.any() for t in everything(backend, volume * math.nan, grid, {"mode": mode}))
    options = {"mode": mode, "padding_mode": "border"}
    expected = everything(backend, volume, grid.clamp(-3, 3), options)
    assert_same(everything(backend, volume, grid, options), expected)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_results_follow_the_memory_format(device, layout):
    volume = layout(torch.randn(2, 5, 4, 3, 2))
    result, grad, _ = everything(device, volume, exact_grid(2, 2, 3, 4), {})
    assert result.stride() == layout(result.contiguous()).stride()
    assert grad.stride() == volume.stride()
