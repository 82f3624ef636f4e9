import math
from functools import partial

import bevops
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import assert_close, assert_same, channel_counts, seeds
from tests.support.comparing import (
    assert_agree,
    channels_last,
    image_layouts,
    mostly_float64,
    results_with_gradients,
)

both = pytest.mark.parametrize("name", ["roi_align", "roi_align_rotated"])
shapes = st.tuples(st.integers(1, 3), channel_counts, st.integers(1, 20), st.integers(1, 20))
option_sets = st.fixed_dictionaries(
    {
        "output_size": st.tuples(st.integers(1, 7), st.integers(1, 7)),
        "spatial_scale": st.sampled_from([1.0, 0.25, 2.0]),
        "sampling_ratio": st.sampled_from([-1, 0, 1, 2, 3]),
        "aligned": st.booleans(),
    }
)


def regions(name, shape, count, scale=1.0):
    """Boxes inside the image, across its border and beyond. Some are tiny, and some inside out."""
    extent = torch.tensor([shape[3], shape[2]]) + 2
    centres = (1.4 * torch.rand(count, 2) - 0.2) * extent / scale
    sizes = (1.5 * torch.rand(count, 2) ** 2 - 0.05) * extent / scale
    corners = [centres - sizes / 2, centres + sizes / 2]
    columns = corners if name == "roi_align" else [centres, sizes, 4 * torch.randn(count, 1)]
    return torch.cat([torch.randint(shape[0], (count, 1)), *columns], 1)


def one_box(name, x1, y1, x2, y2):
    centred = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, 0]
    return torch.tensor([[0.0, *([x1, y1, x2, y2] if name == "roi_align" else centred)]])


def check(device, name, image, boxes, options, layout=torch.clone, oracle=None):
    functions = getattr(bevops, name), oracle or getattr(oracles, name)
    assert_agree(*(partial(f, **options) for f in functions), [image, boxes], [0], device, layout)


def with_gradient(device, name, image, boxes, *options, **named):
    def function(*inputs):
        return getattr(bevops, name)(*inputs, *options, **named)

    found = results_with_gradients(function, [image.to(device), boxes.to(device)], [0])
    return [t.detach().cpu() for t in found]


@both
@settings(max_examples=20)
@given(seeds, shapes, st.integers(1, 12), option_sets, mostly_float64, image_layouts)
def test_matches_the_oracle(backend, name, seed, shape, count, options, dtype, layout):
    torch.manual_seed(seed)
    boxes = regions(name, shape, count, options["spatial_scale"])
    if name == "roi_align_rotated":
        options = options | {"clockwise": seed % 2 == 0}
    check(backend, name, torch.randn(shape).to(dtype), boxes, options, layout)


@given(seeds, shapes, option_sets, st.booleans())
def test_matches_torchvision(device, seed, shape, options, on_halves):
    torchvision = pytest.importorskip("torchvision")
    torch.manual_seed(seed)
    boxes = regions("roi_align", shape, 20, options["spatial_scale"]).double()
    if on_halves:  # so that samples fall exactly on the border
        boxes = (2 * boxes).round() / 2
    if options["aligned"] and options["sampling_ratio"] <= 0:
        # It crashes on a box that is inside out.
        boxes[:, 3:] = boxes[:, 3:].maximum(boxes[:, 1:3])
    image = torch.randn(shape).double()
    check(device, "roi_align", image, boxes, options, oracle=torchvision.ops.roi_align)


@both
@pytest.mark.parametrize(
    ("shape", "count", "options", "layout"),
    [
        ((1, 300, 9, 9), 4, {"output_size": 3}, channels_last),
        ((2, 70, 40, 50), 2, {"output_size": 2, "sampling_ratio": 1}, torch.clone),
        ((3, 5, 12, 10), 300, {"output_size": 2}, torch.clone),
        ((1, 3, 20, 20), 3, {"output_size": (28, 30), "sampling_ratio": 2}, torch.clone),
        ((1, 3, 60, 70), 5, {"output_size": 1}, channels_last),
        ((1, 2, 5, 5), 2, {"output_size": 1, "sampling_ratio": 100}, torch.clone),
    ],
    ids=["channels", "few samples", "boxes", "bins", "wide bins", "many samples"],
)
def test_large_calls(device, name, shape, count, options, layout):
    check(device, name, torch.randn(shape).double(), regions(name, shape, count), options, layout)


@both
@pytest.mark.parametrize(
    ("x", "expected"),
    [(-1.125, 0), (-1, 3), (-0.5, 3), (0, 3), (0.5, 5), (1, 7), (2, 7), (2.125, 0)],
)
def test_a_sample_within_a_pixel_of_the_image_moves_to_its_edge(backend, name, x, expected):
    line = torch.tensor([[[[3.0, 7]]]])
    along_x = with_gradient(backend, name, line, one_box(name, x - 1, -1, x + 1, 1), 1, 1.0, 1)
    along_y = with_gradient(backend, name, line.mT, one_box(name, -1, x - 1, 1, x + 1), 1, 1.0, 1)
    for result, grad in (along_x, along_y):
        assert result.item() == (grad.flatten() * line.flatten()).sum() == expected


@pytest.mark.parametrize("clockwise", [True, False])
def test_a_quarter_turn_turns_the_picture(backend, clockwise):
    image, box = torch.randn(1, 2, 4, 4), torch.tensor([[0, 2, 2, 4, 4, math.pi / 2]])
    actual, _ = with_gradient(
        backend, "roi_align_rotated", image, box, 4, aligned=True, clockwise=clockwise
    )
    assert_close(actual, image.rot90(1 if clockwise else -1, (2, 3)))


@both
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_non_finite_box_stays_local(backend, name, ratio, bad):
    image = torch.randn(2, 3, 6, 7)
    good = regions(name, image.shape, 4)
    columns = good.shape[1] - 1
    broken = good[:1].repeat(columns, 1)
    broken[:, 1:].fill_diagonal_(bad)
    result, grad = with_gradient(backend, name, image, torch.cat([broken, good]), 2, 1.0, ratio)
    assert result[:columns].isnan().all()
    expected, expected_grad = with_gradient(backend, name, image, good, 2, 1.0, ratio)
    assert_same([result[columns:]], [expected])
    assert_close(grad, expected_grad)


@both
@pytest.mark.parametrize("ratio", [0, 2])
@pytest.mark.parametrize("far", [50, -50, 2.0**31, -(2.0**63), 1e30])
def test_a_far_box_reads_nothing(backend, name, ratio, far):
    image, box = torch.full((1, 3, 6, 7), math.nan), one_box(name, far, 1, far + 4, 5)
    assert not any(t.any() for t in with_gradient(backend, name, image, box, 2, 1.0, ratio))


@both
@pytest.mark.parametrize("side", [2.0**10, 2.0**20, 2.0**40])
def test_a_huge_box_costs_only_the_samples_that_meet_the_image(backend, name, side):
    image, box = torch.ones(1, 1, 6, 7).double(), one_box(name, -side, -side, side, side)
    result, grad = with_gradient(backend, name, image, box, 1)
    # There is one sample for each pixel from -1 to the size.
    shares = [result.item(), grad.sum().item()]
    assert shares == pytest.approx([7 * 8 / (2 * side) ** 2] * 2, rel=1e-9, abs=0)


@both
@pytest.mark.parametrize(
    ("shape", "count"), [((0, 2, 3, 3), 0), ((1, 2, 3, 3), 0), ((1, 0, 3, 3), 2), ((1, 2, 0, 3), 2)]
)
def test_empty_sizes(device, name, shape, count):
    boxes = one_box(name, -1, -1, 2, 2).expand(count, -1)
    found = with_gradient(device, name, torch.ones(shape), boxes, (2, 4))
    assert_same(found, [torch.zeros(count, shape[1], 2, 4), torch.zeros(shape)])


@both
@pytest.mark.parametrize("convert", [torch.clone, torch.Tensor.numpy, torch.Tensor.half])
def test_a_list_has_the_boxes_of_each_image(name, convert):
    image = torch.randn(3, 2, 6, 7)
    boxes = regions(name, image.shape, 5).half().float()
    boxes[:, 0] = torch.tensor([0, 0, 2, 2, 2])
    listed = [convert(boxes[boxes[:, 0] == i, 1:]) for i in range(3)]
    function = getattr(bevops, name)
    actual = function(convert(image), listed, 2)
    assert np.array_equal(actual, function(convert(image), convert(boxes), 2))


def test_a_list_holds_only_arrays():
    image = torch.ones(2, 1, 2, 2)
    with pytest.raises(TypeError, match=r"^roi_align: boxes must .*, got ndarray for image 1"):
        bevops.roi_align(image, [torch.ones(1, 4), np.ones((1, 4))], 1)
    with pytest.raises(ValueError, match=r"^roi_align: boxes must .*, got an empty list"):
        bevops.roi_align(image, [], 1)


@both
@pytest.mark.parametrize("layout", [torch.clone, channels_last])
def test_results_follow_the_memory_format(device, name, layout):
    image = layout(torch.randn(2, 3, 4, 5))
    result, grad = with_gradient(device, name, image, regions(name, image.shape, 3), 2)
    assert result.stride() == layout(result.contiguous()).stride()
    assert grad.stride() == image.stride()


@both
def test_boxes_refuse_a_gradient(device, name):
    box = one_box(name, 0, 0, 2, 2).to(device).requires_grad_()
    result = getattr(bevops, name)(torch.ones(1, 1, 3, 3, device=device), box, 1)
    with pytest.raises(NotImplementedError, match=f"{name}: boxes have no gradient"):
        result.sum().backward()


@both
def test_long_sums_do_not_drift(device, name):
    tenth, count = torch.full((1, 1, 1, 1), 0.1, device=device), 200_000
    image, box = tenth.repeat(1, 1, 700, 700), one_box(name, 0, 0, 700, 700).to(device)
    assert getattr(bevops, name)(image, box, 1).item() == pytest.approx(0.1, rel=2e-5)
    boxes = one_box(name, 0, 0, 1, 1).to(device).expand(count, -1)
    grad = getattr(bevops, f"{name}_backward")(tenth.expand(count, 1, 1, 1), tenth, boxes, 1)
    assert grad.item() == pytest.approx(count / 10, rel=2e-5)


@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
def test_images_may_change_before_the_backward_pass(memory_format):
    images = torch.randn(1, 2, 6, 6).contiguous(memory_format=memory_format).requires_grad_()
    box, hidden = torch.tensor([[0.0, 1, 1, 4, 4]]), images * 1
    pooled = bevops.roi_align(hidden, box, 2)
    hidden.relu_()
    (grad,) = torch.autograd.grad(pooled.sum(), images)
    assert_close(grad, torch.autograd.grad(oracles.roi_align(images, box, 2).sum(), images)[0])
    assert grad.is_contiguous(memory_format=memory_format)
