import itertools
import math

import bevops
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, channel_counts, scrambled, seeds

MODES = ["bilinear", "nearest", "bicubic"]
PADDINGS = ["zeros", "border", "reflection"]
EVERY_OPTION = list(itertools.product(MODES, PADDINGS, [False, True]))


def channels_last(tensor):
    return tensor.contiguous(memory_format=torch.channels_last)


def exact_grid(*shape):
    """No type rounds these coordinates, so all pick the same pixel."""
    return torch.randint(-200, 200, (*shape, 2)) / 128


def check_against_pytorch(device, image, grid, grad, options, layout=torch.clone):
    leaves = [t.double().requires_grad_() for t in (image, grid)]
    expected = oracles.grid_sample(*leaves, *options)
    expected_grads = torch.autograd.grad(expected, leaves, grad.double())
    grad, image = (layout(t.to(device)) for t in (grad, image))
    grid = scrambled(grid.to(device)) if layout is scrambled else grid.to(device)
    coarser = min(
        image.dtype, torch.promote_types(grid.dtype, image.dtype), key=lambda t: t.itemsize
    )

    actual = bevops.grid_sample(image, grid, *options)
    grad_input, grad_grid = bevops.grid_sample_backward(grad, image, grid, *options)
    assert (actual.dtype, grad_input.dtype, grad_grid.dtype) == (
        image.dtype,
        image.dtype,
        grid.dtype,
    )
    assert_close(actual, expected, coarser)
    assert_close(grad_input, expected_grads[0], coarser)
    assert_close(grad_grid, expected_grads[1])


@given(
    seeds,
    st.tuples(st.integers(1, 3), channel_counts, st.integers(1, 40), st.integers(1, 40)),
    st.tuples(st.integers(1, 30), st.integers(1, 30)),
    st.sampled_from(EVERY_OPTION),
    st.sampled_from(FLOATS),
    st.sampled_from([torch.float32, torch.float32, torch.float64]),
    st.sampled_from([torch.clone, channels_last, scrambled]),
)
def test_matches_pytorch(backend, seed, shape, size, options, dtype, grid_type, layout):
    torch.manual_seed(seed)
    image, grad = torch.randn(shape).to(dtype), torch.randn(*shape[:2], *size).to(dtype)
    check_against_pytorch(
        backend, image, exact_grid(shape[0], *size).to(grid_type), grad, options, layout
    )


@pytest.mark.parametrize("options", EVERY_OPTION, ids=str)
@pytest.mark.parametrize("size", [(1, 1), (8, 4), (5, 9)], ids=str)
def test_every_option_on_whole_pixels_and_edges(backend, options, size):
    steps = torch.arange(-3.5, 3.6, 0.125)
    grid = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)[None]
    check_against_pytorch(
        backend, torch.randn(1, 3, *size), grid, torch.randn(1, 3, *grid.shape[1:3]), options
    )


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize(
    ("shape", "size"),
    [
        ((1, 3, 90, 90), (200, 200)),
        ((1, 300, 70, 70), (3, 3)),
        ((3, 40, 150, 60), (90, 90)),
        ((1, 64, 6, 6), (150, 150)),
    ],
    ids=["partial sums", "few samples, over 128 channels", "channel blocks", "crowded pixels"],
)
def test_large_calls(device, shape, size, layout):
    image, grad = torch.randn(shape), torch.randn(*shape[:2], *size)
    check_against_pytorch(device, image, exact_grid(shape[0], *size), grad, EVERY_OPTION[0], layout)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_results_follow_the_memory_format(device, memory_format):
    image = torch.randn(2, 5, 4, 3, device=device).contiguous(memory_format=memory_format)
    grid = torch.rand(2, 6, 7, 2, device=device)
    output = bevops.grid_sample(image, grid)
    assert output.is_contiguous(memory_format=memory_format)
    assert (
        bevops.grid_sample_backward(output.contiguous(), image, grid)[0].stride() == image.stride()
    )


@pytest.mark.parametrize("options", EVERY_OPTION, ids=str)
def test_nan_coordinates_stay_local(backend, options):
    image, grad = torch.randn(1, 4, 5, 6, device=backend), torch.randn(1, 4, 1, 20, device=backend)
    grid = exact_grid(1, 1, 20).to(backend)
    broken = grid.clone()
    broken[0, 0, 3, 0] = broken[0, 0, 17, 1] = math.nan
    lost = broken.isnan().any(-1)[0, 0]

    expected = bevops.grid_sample(image, grid, *options).masked_fill(lost, math.nan)
    assert_close(bevops.grid_sample(image, broken, *options), expected.cpu())
    grad_input, grad_grid = bevops.grid_sample_backward(grad, image, broken, *options)
    expected_input, expected_grid = bevops.grid_sample_backward(grad * ~lost, image, grid, *options)
    assert_close(grad_input, expected_input.cpu())
    assert_close(grad_grid[0, 0, ~lost], expected_grid[0, 0, ~lost].cpu())


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("far", [5.0, 3e9, 1e38, math.inf])
def test_far_coordinates_are_outside(backend, mode, far):
    grid = torch.tensor([[[[far, far], [-far, -far], [far, -far]]]], device=backend)
    poisoned = torch.full((1, 2, 4, 4), math.nan, device=backend)
    output = bevops.grid_sample(poisoned, grid, mode)
    assert output.count_nonzero() == 0
    for gradient in bevops.grid_sample_backward(output + math.inf, poisoned, grid, mode):
        assert gradient.count_nonzero() == 0

    image = torch.arange(16.0, device=backend).view(1, 1, 4, 4)
    assert bevops.grid_sample(image, grid, mode, "border").flatten().tolist() == [15, 0, 3]
    assert bevops.grid_sample(image, grid, mode, "reflection").isfinite().all()


def test_border_gradient_is_zero_on_the_edge_and_the_right_slope_on_a_pixel(backend):
    image = torch.tensor([[[[0.0, 1, 3, 7, 15]]]], device=backend)
    grid = torch.tensor([[[[x, 0.0] for x in (-1.5, -1, -0.5, 0, 1, 1.5)]]], device=backend)
    _, slope = bevops.grid_sample_backward(
        grid.new_ones(1, 1, 1, 6), image, grid, "bilinear", "border", True
    )
    assert slope[0, 0, :, 0].tolist() == [0, 0, 2 * 2, 4 * 2, 0, 0]


def test_half_coordinates_are_widened_first(backend):
    image = torch.arange(3001.0, device=backend).view(1, 1, 1, -1)
    grid = torch.tensor([[[[0.7, 0]]]], dtype=torch.bfloat16, device=backend)
    expected = (grid[0, 0, 0, 0].item() + 1) * 1500
    assert bevops.grid_sample(image, grid, align_corners=True).item() == pytest.approx(expected)


def test_offsets_pass_32_bits(backend):
    side = 70_000
    image = torch.tensor([1.0, 2.0], device=backend).view(1, 2, 1, 1).expand(1, 2, side, side)
    grid = torch.tensor([[[[0.999, 0.999], [1.0, 0.0]]]], device=backend)
    assert bevops.grid_sample(image, grid).flatten().tolist() == [1, 0.5, 2, 1]


def test_an_image_with_no_pixels_is_all_padding(backend):
    grid = torch.rand(1, 2, 2, 2, device=backend)
    for padding in PADDINGS:
        assert (
            bevops.grid_sample(
                grid.new_ones(1, 3, 0, 4), grid, padding_mode=padding
            ).count_nonzero()
            == 0
        )


@pytest.mark.parametrize("options", EVERY_OPTION, ids=str)
def test_second_derivatives(device, options):
    image = torch.randn(1, 2, 3, 4, dtype=torch.float64, device=device, requires_grad=True)
    grid = (3 * torch.rand(1, 2, 3, 2, dtype=torch.float64, device=device) - 1.5).requires_grad_()
    assert torch.autograd.gradgradcheck(
        lambda *t: bevops.grid_sample(*t, *options), (image, grid), nondet_tol=1e-12
    )


@pytest.mark.parametrize("wanted", [0, 1])
def test_autograd_computes_only_what_is_needed(device, wanted):
    inputs = [torch.randn(1, 2, 3, 3, device=device), torch.rand(1, 2, 2, 2, device=device)]
    expected = bevops.grid_sample_backward(inputs[0].new_ones(1, 2, 2, 2), *inputs)[wanted]
    inputs[wanted].requires_grad_()
    sizes = []

    class Watch(torch.utils._python_dispatch.TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            result = operator(*args, **(kwargs or {}))
            if operator is torch.ops.bevops.grid_sample_backward.default:
                sizes.extend(t.numel() for t in result)
            return result

    with Watch():
        bevops.grid_sample(*inputs).sum().backward()
    assert sizes[1 - wanted] == 0
    assert_close(inputs[wanted].grad, expected.cpu())


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("side", [2, 700])
@pytest.mark.usefixtures("without_atomics")
def test_the_gradient_of_a_pixel_that_every_sample_reads_does_not_drift(device, layout, side):
    image = layout(torch.zeros(1, 4, side, side, device=device))
    grid = torch.full((1, 500, 1000, 2), -3.0, device=device)
    grad = torch.full((1, 4, 500, 1000), 0.1, device=device)
    credited, _ = bevops.grid_sample_backward(grad, image, grid, padding_mode="border")
    expected = torch.zeros(image.shape)
    expected[:, :, 0, 0] = 50_000
    assert_close(credited, expected)


@pytest.mark.parametrize("mode", MODES)
def test_an_infinite_gradient_of_a_sample_outside_reaches_nothing(backend, mode):
    image, grid = torch.rand(1, 3, 4, 4, device=backend), torch.full((1, 2, 9, 2), 3.0)
    grad = torch.full((1, 3, 2, 9), math.inf, device=backend)
    assert not any(
        t.any() for t in bevops.grid_sample_backward(grad, image, grid.to(backend), mode)
    )


def test_few_samples_of_a_cropped_and_broadcast_image_copy_none_of_it(device):
    image = torch.rand(1, 32, 600, 600, device=device)[..., :512, :512].expand(100, -1, -1, -1)
    grid = torch.rand(100, 8, 8, 2, device=device)
    platform = bevops.Platform(4, 1 << 20, 64) if device.type == "cpu" else None
    limit = 1 << 20 if device.type == "cpu" else 1.1 * image[0].nbytes
    assert bevops.plan("grid_sample", image, grid, platform=platform).workspace_bytes < limit
    assert_close(
        bevops.grid_sample(image, grid), oracles.grid_sample(image, grid, align_corners=False).cpu()
    )
