"""A broadcast input gives what its copy would, and is never copied once for each repeat."""

import tracemalloc

import bevops
import numpy as np
import pytest
import torch
from bevops import ArraySpec
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.arrays import assert_close, scrambled, seeds
from tests.support.operator_cases import CASES

PLATFORM = bevops.Platform(cores=4, fast_memory_bytes=1 << 20, vector_bytes=64)


def partly_broadcast(tensor):
    """Along random axes, with the others dense or scrambled."""
    once = tensor[tuple(slice(1 if torch.rand(()) < 0.3 else None) for _ in tensor.shape)]
    return (scrambled(once) if torch.rand(()) < 0.5 else once.contiguous()).expand_as(tensor)


@pytest.mark.parametrize(
    "name",
    [
        "grid_sample",
        "geometric_kernel_attention",
        "ms_deform_attn",
        "deformable_aggregation",
        "deform_conv2d groups",
        "bev_pool",
        "scatter sum, packed, crowded",
        "farthest_point_sample",
    ],
)
@settings(max_examples=100)
@given(seeds, st.sampled_from([1, 7, 400]), st.sampled_from([torch.float32, torch.float16]))
def test_any_axes_may_be_broadcast(device, name, seed, size, dtype):
    torch.manual_seed(seed)
    case = CASES[name]
    inputs = [
        partly_broadcast(t.detach()).requires_grad_(t.requires_grad) if t.is_floating_point() else t
        for t in case.inputs(device, size, dtype, requires_grad=True)
    ]
    copies = [t.detach().contiguous().requires_grad_(t.requires_grad) for t in inputs]
    actual, expected = case(*inputs), case(*copies)
    assert_close(actual, expected.cpu())
    if not expected.requires_grad:
        return
    grad = partly_broadcast(torch.randn_like(expected))
    for a, e in zip(
        torch.autograd.grad(actual, [t for t in inputs if t.requires_grad], grad),
        torch.autograd.grad(expected, [t for t in copies if t.requires_grad], grad.contiguous()),
        strict=True,
    ):
        assert_close(a, e.cpu())


def repeated(shape, axis, dtype="float32", gap=0):
    """Row-major but for one broadcast axis, and for a gap after each run of the last."""
    strides, step = [], 1
    for position, size in reversed(list(enumerate(shape))):
        strides.insert(0, 0 if position == axis else step)
        step *= 1 if position == axis else size + (gap if position == len(shape) - 1 else 0)
    return ArraySpec(shape, dtype, tuple(strides))


def indices(*shape):
    return ArraySpec(shape, "int32")


def pyramid(value, locations, weights=None):
    weights = weights or ArraySpec(locations.shape[:-1])
    return value, indices(locations.shape[3], 2), indices(locations.shape[3]), locations, weights


def pool(features, depth=None, entries=200_000):
    return features, indices(entries), indices(entries), depth, depth and indices(entries)


GRID = {"grid_z": 1, "grid_y": 40, "grid_x": 40}
# Each broadcast array would take at least 50 MB as a copy.
CALLS = {
    "image over the batch, read often": (
        "grid_sample",
        (repeated((100, 32, 64, 64), 0, gap=3), ArraySpec((100, 64, 64, 2))),
        {},
    ),
    "image down its lines": (
        "grid_sample",
        (repeated((4, 32, 512, 512), 2), ArraySpec((4, 8, 8, 2))),
        {},
    ),
    "grid down its lines": (
        "grid_sample",
        (ArraySpec((1, 1, 8, 8)), repeated((1, 4000, 4000, 2), 1)),
        {},
    ),
    "gradient along its lines": (
        "grid_sample_backward",
        (repeated((1, 16, 1000, 1000), 3), ArraySpec((1, 16, 8, 8)), ArraySpec((1, 1000, 1000, 2))),
        {},
    ),
    "half value over the batch": (
        "ms_deform_attn",
        pyramid(repeated((100, 1000, 8, 32), 0, "float16"), ArraySpec((100, 200, 8, 1, 4, 2))),
        {},
    ),
    "half value over the heads": (
        "geometric_kernel_attention",
        pyramid(repeated((1, 5000, 100, 32), 2, "float16"), ArraySpec((1, 2000, 100, 1, 4, 2))),
        {},
    ),
    "locations and weights over the levels": (
        "ms_deform_attn",
        pyramid(
            ArraySpec((1, 100, 8, 32)),
            repeated((1, 100_000, 8, 4, 4, 2), 3),
            repeated((1, 100_000, 8, 4, 4), 3),
        ),
        {},
    ),
    "weights over the cameras": (
        "deformable_aggregation",
        (
            *(ArraySpec((1, 100, 64)), indices(6, 4, 2), indices(6, 4)),
            *(ArraySpec((1, 10_000, 13, 6, 2)), repeated((1, 10_000, 13, 6, 4, 8), 3)),
        ),
        {},
    ),
    "features over the batch": ("bev_pool", pool(repeated((100, 2, 30, 30, 80), 0)), GRID),
    "depth over the batch": (
        "bev_pool",
        pool(ArraySpec((100, 2, 30, 30, 16)), repeated((100, 2, 100, 30, 30), 0)),
        GRID,
    ),
    "gradient of a sum": (
        "bev_pool_backward",
        (ArraySpec((100, 80, 1, 40, 40), strides=(0,) * 5), *pool(ArraySpec((100, 1, 30, 30, 80)))),
        GRID | {"depth_grad": False},
    ),
    "convolved image over the batch": (
        "deform_conv2d",
        (repeated((100, 32, 64, 64), 0), repeated((100, 18, 62, 62), 0), ArraySpec((8, 32, 3, 3))),
        {},
    ),
    "image of boxes over the batch": (
        "roi_align",
        (repeated((100, 32, 64, 64), 0, gap=3), ArraySpec((1000, 5))),
        {"output_size": [7, 7]},
    ),
    "values over the rows": (
        "scatter",
        (repeated((50_000, 8, 64), 0, gap=3), indices(50_000)),
        {"size": 100},
    ),
    "points over the batch": (
        "farthest_point_sample",
        (repeated((100, 50_000, 3), 0),),
        {"count": 10},
    ),
}


@pytest.mark.parametrize(("name", "inputs", "options"), CALLS.values(), ids=CALLS)
def test_the_workspace_holds_no_repeats(name, inputs, options):
    assert bevops.plan(name, *inputs, platform=PLATFORM, **options).workspace_bytes < 8 << 20


def test_autocast_makes_no_narrow_copy_of_the_repeats(device):
    value = torch.rand(1, 4, 1, 8, device=device, requires_grad=True)
    locations = torch.full((1, 1, 1, 1, 1, 2), 0.25, device=device)
    inputs = [[2, 2]], [0], locations, torch.ones_like(locations[..., 0])
    with torch.autocast(device.type, torch.bfloat16):
        # No machine has room for these keys.
        output = bevops.ms_deform_attn(value[:, :1].expand(-1, 2**40, -1, -1), *inputs)
    assert output.dtype == torch.bfloat16
    assert output.requires_grad
    assert_close(output.flatten(), value[0, 0, 0].cpu())


def test_a_byte_swapped_array_is_converted_once():
    image = np.random.default_rng(0).random((1, 8, 64, 64), np.float32)
    batch = np.broadcast_to(image.astype(image.dtype.newbyteorder()), (100, 8, 64, 64))
    grid = np.zeros((100, 1, 1, 2), np.float32)
    tracemalloc.start()
    try:
        sampled = bevops.grid_sample(batch, grid)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 3 * image.nbytes
    assert (sampled == bevops.grid_sample(image, grid[:1])).all()
