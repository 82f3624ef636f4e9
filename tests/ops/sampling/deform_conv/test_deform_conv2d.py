import math
from functools import partial

import bevops
import pytest
import torch
from bevops import ArraySpec
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

from tests.support import oracles
from tests.support.arrays import assert_close, assert_same, seeds
from tests.support.comparing import (
    assert_agree,
    channels_last,
    image_layouts,
    mostly_float64,
    results_with_gradients,
)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


layers = st.fixed_dictionaries(
    {
        "batch": st.integers(1, 3),
        "groups": st.sampled_from([(1, 1), (1, 1), (1, 2), (2, 1), (2, 3), (4, 2)]),
        "channels": st.sampled_from([1, 2, 5, 8, 17]),
        "outputs": st.sampled_from([1, 3, 16, 19]),
        "size": pairs(1, 9),
        "kernel": pairs(1, 3),
        "stride": pairs(1, 3),
        "padding": pairs(0, 2),
        "dilation": pairs(1, 2),
        "biased": st.booleans(),
        "masked": st.booleans(),
    }
)


def layer(
    batch=1,
    groups=(1, 1),
    channels=3,
    outputs=2,
    size=(4, 5),
    kernel=(3, 3),
    stride=(1, 1),
    padding=(1, 1),
    dilation=(1, 1),
    biased=True,
    masked=True,
    dtype=torch.float32,
):
    """Image, offset, weight, bias and mask; and the options. Channels are for each group."""
    sides = [
        max((out - 1) * step + (taps - 1) * gap + 1 - 2 * margin, 1)
        for out, taps, step, margin, gap in zip(
            size, kernel, stride, padding, dilation, strict=True
        )
    ]
    steps = {"stride": stride, "padding": padding, "dilation": dilation}
    size = functional.conv2d(torch.ones(1, *sides), torch.ones(1, 1, *kernel), **steps).shape[1:]
    channels, taps = channels * math.lcm(*groups), groups[1] * math.prod(kernel)
    # Quarters of a pixel, so that many taps are on a pixel, on the border or just beyond it.
    offset = torch.randint(-10, 11, (batch, 2 * taps, *size)) / 4
    return [
        torch.randn(batch, channels, *sides).to(dtype),
        offset.to(torch.promote_types(dtype, torch.float32)),
        torch.randn(outputs * groups[0], channels // groups[0], *kernel).to(dtype),
        torch.randn(outputs * groups[0]).to(dtype) if biased else None,
        torch.randn(batch, taps, *size).to(dtype) if masked else None,
    ], steps


def with_steps(function, steps):
    return lambda *arrays: function(*arrays[:4], mask=arrays[4], **steps)


def given_in(arrays):
    return [i for i, array in enumerate(arrays) if array is not None]


def check(device, oracle, arrays, steps, layout=torch.clone):
    functions = (with_steps(each, steps) for each in (bevops.deform_conv2d, oracle))
    assert_agree(*functions, arrays, given_in(arrays), device, layout)


def everything(device, arrays, steps):
    """The result, and the gradients of the arrays that are given."""
    moved = [t if t is None else t.to(device) for t in arrays]
    found = results_with_gradients(with_steps(bevops.deform_conv2d, steps), moved, given_in(arrays))
    return [t.detach().cpu() for t in found]


@settings(max_examples=25)
@given(seeds, layers, mostly_float64, image_layouts)
def test_matches_the_oracle(backend, seed, shapes, dtype, layout):
    torch.manual_seed(seed)
    check(backend, oracles.deform_conv2d, *layer(**shapes, dtype=dtype), layout)


@settings(max_examples=40)
@given(seeds, layers, st.booleans())
def test_matches_torchvision(device, seed, shapes, on_quarters):
    torchvision = pytest.importorskip("torchvision")
    torch.manual_seed(seed)
    arrays, steps = layer(**shapes, dtype=torch.float64)
    if not on_quarters:
        arrays[1] += torch.randn_like(arrays[1])
    check(device, torchvision.ops.deform_conv2d, arrays, steps)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize(
    "shapes",
    [
        {"channels": 130, "outputs": 70, "size": (13, 17)},
        {"batch": 33, "size": (9, 11)},
        {"groups": (32, 2), "channels": 1, "outputs": 1, "size": (15, 20)},
        {"kernel": (7, 5), "size": (20, 30)},
    ],
    ids=["many tiles of channels", "a batch of 33", "depthwise", "a large kernel"],
)
def test_large_calls(device, shapes, layout):
    check(device, oracles.deform_conv2d, *layer(**shapes), layout)


def test_without_offsets_it_is_a_convolution(backend):
    (image, offset, weight, bias, _), steps = layer(groups=(2, 1), stride=(2, 1), dilation=(1, 2))
    actual = everything(backend, [image, 0 * offset, weight, bias, None], steps)[0]
    assert_close(actual, functional.conv2d(image, weight, bias, groups=2, **steps))


@pytest.mark.parametrize(
    ("x", "value", "slope"),
    [(-1.25, 0, 0), (-1, 0, 3), (-0.5, 1.5, 3), (0, 3, 4), (1, 7, -7), (1.5, 3.5, -7), (2, 0, 0)],
)
def test_the_border_and_the_slope_to_the_right(backend, x, value, slope):
    """mmcv alone has a slope of 0 at -1."""
    image, offset = torch.tensor([[[[3.0, 7]]]]), torch.tensor([0.0, x]).view(1, 2, 1, 1)
    arrays = [image, offset, torch.ones(1, 1, 1, 1), None, None]
    result, _, grad_offset, _ = everything(backend, arrays, {"stride": 2})
    assert (result.item(), grad_offset.flatten()[1].item()) == (value, slope)


@pytest.mark.parametrize("far", [math.inf, -math.inf, 3e38, -(2.0**31), 2.0**32, 2.0**63])
def test_a_far_tap_adds_exactly_nothing(backend, far):
    arrays, steps = layer()
    arrays[1][0, [2, 7], 1, 2] = 100
    expected = everything(backend, arrays, steps)
    arrays[1][0, [2, 7], 1, 2] = far
    arrays[4][0, [1, 3], 1, 2] = torch.tensor([math.nan, math.inf])
    assert_same(everything(backend, arrays, steps), expected)


def test_taps_outside_do_not_read_the_image(backend):
    arrays, steps = layer(biased=False)
    arrays[0].fill_(math.nan)
    arrays[1].fill_(-20)
    assert not any(found.any() for found in everything(backend, arrays, steps))


def test_a_nan_offset_spoils_only_its_own_output(backend):
    arrays, steps = layer()
    arrays[1][0, 5, 1, 2] = 100
    expected, expected_grad = everything(backend, arrays, steps)[:2]
    arrays[1][0, 5, 1, 2] = expected[0, :, 1, 2] = math.nan
    assert_same(everything(backend, arrays, steps)[:2], [expected, expected_grad])


@pytest.mark.parametrize(
    ("batch", "channels", "outputs", "side"),
    [(0, 2, 3, 2), (1, 0, 3, 2), (1, 2, 0, 2), (1, 2, 3, 0)],
    ids=["batch", "channels", "outputs", "image"],
)
def test_empty_sizes(device, batch, channels, outputs, side):
    image, bias = torch.randn(batch, channels, side, side), torch.randn(outputs)
    offset = torch.zeros(batch, 2, side + 2, side + 2)
    arrays = [image, offset, torch.randn(outputs, channels, 1, 1), bias, None]
    result, *grads, grad_bias = everything(device, arrays, {"padding": 1})
    assert torch.equal(result, bias[:, None, None].expand(batch, -1, side + 2, side + 2))
    assert [grad.shape for grad in grads] == [array.shape for array in arrays[:3]]
    assert not any(grad.any() for grad in grads)
    assert (grad_bias == batch * (side + 2) ** 2).all()


@pytest.mark.parametrize("wanted", range(5))
def test_each_gradient_alone(device, without_atomics, wanted):
    arrays, steps = layer(groups=(2, 2))
    function = with_steps(bevops.deform_conv2d, steps)
    _, alone = results_with_gradients(function, [t.to(device) for t in arrays], [wanted])
    assert_close(alone, everything(device, arrays, steps)[1 + wanted])


def test_the_backward_function_gives_none_for_what_is_not_wanted():
    arrays, steps = layer(masked=False)
    result, _, *expected = everything("cpu", arrays, steps)
    given = [t.numpy() for t in (torch.ones_like(result), *arrays[:4])]
    first, *found, last = bevops.deform_conv2d_backward(*given, **steps, input_grad=False)
    assert first is last is None
    assert_same(map(torch.from_numpy, found), expected)


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_results_follow_the_memory_format(device, layout):
    (image, *rest), steps = layer()
    result, grad_input = everything(device, [layout(image), *rest], steps)[:2]
    assert result.stride() == layout(result.contiguous()).stride()
    assert grad_input.stride() == layout(image).stride()


def test_long_sums_do_not_drift(device, without_atomics):
    side = 700
    offset = -torch.stack(torch.meshgrid([torch.arange(float(side))] * 2, indexing="ij"))[None]
    tenth = torch.full((1, 1, 1, 1), 0.1, device=device)
    image = tenth.expand(1, 1, side, side)
    grad_input, _, grad_weight, grad_bias, _ = bevops.deform_conv2d_backward(
        image, image, offset.to(device), tenth, tenth.flatten()
    )
    # Every tap reads the first pixel.
    totals = [grad_input[0, 0, 0, 0].item(), grad_weight.item(), grad_bias.item() / 10]
    assert totals == pytest.approx([side**2 / 100] * 3, rel=2e-5)


@pytest.mark.parametrize("backward", [False, True])
def test_the_column_matrix_is_never_held_whole(backward):
    image = ArraySpec((1, 64, 400, 400))
    platform = bevops.Platform(cores=8, fast_memory_bytes=1 << 20, vector_bytes=64)
    plan = partial(bevops.plan, "deform_conv2d" + "_backward" * backward, platform=platform)

    def workspace_in_images(side):
        offset, weight = ArraySpec((1, 2 * side**2, 400, 400)), ArraySpec((64, 64, side, side))
        made = plan(*[image] * (1 + backward), offset, weight, padding=[side // 2] * 2)
        return made.workspace_bytes / (4 * math.prod(image.shape))

    # That matrix has one copy of the image for each tap. The backward pass does keep a few numbers
    # for each tap and block of channels.
    assert workspace_in_images(3) < 9
    assert workspace_in_images(7) - workspace_in_images(3) < (49 - 9) / (4 if backward else 100)
