import math
from functools import partial

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.hard_boxes import FAMILIES, PAIRS, PLACES, boxes, placed, raised, uniform
from tests.support import oracles
from tests.support.arrays import assert_close, layouts, seeds

SHARED = {"clockwise": st.booleans(), "aligned": st.booleans(), "degrees": st.booleans()}
FLAT = {
    "format": st.sampled_from(["xyxyr", "xywhr", "xyzxyzr", "xyzwhdr"]),
    "mode": st.sampled_from(["overlap", "iou", "iof"]),
    "margin": st.sampled_from([0.0, 0.3]),
}
SOLID = {
    "format": st.sampled_from(["xyzxyzr", "xyzwhdr"]),
    "origin": st.sampled_from(["center", "bottom"]),
}
calls = st.one_of(
    st.tuples(st.just("boxes_overlap_bev"), st.fixed_dictionaries(SHARED | FLAT)),
    st.tuples(st.just("boxes_iou_3d"), st.fixed_dictionaries(SHARED | SOLID)),
)


def pairs_for(options, m, n):
    """With sizes of either sign."""
    return [
        uniform(-3, 3, count, len(options["format"]))
        for count in (m, m if options["aligned"] else n)
    ]


def gradients(function, a, b, grad=None):
    a, b = a.detach().requires_grad_(), b.detach().requires_grad_()
    result = function(a, b)
    return torch.autograd.grad(
        result, (a, b), torch.ones_like(result) if grad is None else grad.to(result)
    )


@settings(max_examples=25)
@given(seeds, calls)
def test_gradcheck_of_every_option(device, seed, call):
    torch.manual_seed(seed)
    name, options = call
    inputs = [t.to(device).requires_grad_() for t in pairs_for(options, 4, 3)]
    assert torch.autograd.gradcheck(partial(getattr(bevops, name), **options), inputs)


@settings(max_examples=12)
@given(
    seeds,
    calls,
    st.sampled_from([(1, 1), (3, 300), (300, 2), (17, 33), (18, 140)]),
    st.sampled_from([torch.float32, torch.float64]),
    layouts,
)
def test_every_option_matches_the_oracle(backend, seed, call, counts, dtype, layout):
    torch.manual_seed(seed)
    name, options = call
    a, b = (t.to(dtype) for t in pairs_for(options, *counts))
    grad = torch.randn(counts[: 1 if options["aligned"] else 2], dtype=dtype)
    actual = getattr(bevops, f"{name}_backward")(
        *(layout(t.to(backend)) for t in (grad, a, b)), **options
    )
    expected = gradients(partial(getattr(oracles, name), **options), a.double(), b.double(), grad)
    for found, wanted in zip(actual, expected, strict=True):
        assert found.dtype == dtype
        assert_close(found, wanted)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_hard_families_have_bounded_gradients(backend, family, dtype):
    for place in PLACES.values():
        a = boxes(1000.0)
        a, b = (placed(t, place).to(backend, dtype) for t in (a, FAMILIES[family](a)))
        depth = torch.full((PAIRS,), place[0], dtype=torch.float64)
        solids = raised(a, 0 * depth, depth), raised(b, 0 * depth, depth)
        for name, options, pair in (
            ("boxes_overlap_bev", {"mode": "iou"}, (a, b)),
            ("boxes_iou_3d", {}, solids),
        ):
            found = gradients(partial(getattr(bevops, name), aligned=True, **options), *pair)
            for gradient, footprint in zip(found, (a, b), strict=True):
                # An edge sweeps at most its length, and the union is no smaller than the box.
                short, long = footprint[:, 2:4].double().sort().values.T
                assert (gradient[:, :-1].abs().amax(1) <= 4 / short.clamp(max=place[0])).all()
                assert (gradient[:, -1].abs() <= 2 * long / short).all()


@pytest.mark.parametrize("origin", ["center", "bottom"])
def test_identical_boxes_are_at_rest(backend, origin):
    a = raised(placed(boxes(), PLACES["300 m away"]), uniform(-2, 2), uniform(1, 2)).to(backend)
    for function in (
        partial(bevops.boxes_iou_3d, aligned=True, origin=origin),
        partial(bevops.boxes_overlap_bev, aligned=True, format="xyzwhdr", mode="iou"),
    ):
        assert all(gradient.abs().max() < 1e-5 for gradient in gradients(function, a, a))


def test_a_shared_edge_takes_the_mean_of_its_slopes(backend):
    a, b = torch.tensor([[[0, 0, 2, 2, 0.0]], [[1, 0, 2, 2, 0]]], device=backend)
    of_a, of_b = gradients(bevops.boxes_overlap_bev, a, b)
    assert (of_a.tolist(), of_b.tolist()) == ([[2, 0, 1, 0.5, 0]], [[-2, 0, 1, 0.5, 0]])


@pytest.mark.parametrize("mode", ["overlap", "iou", "iof"])
def test_boxes_that_are_apart_or_have_no_area_give_zero(backend, mode):
    a = torch.tensor(
        [[0, 0, 0, 0, 0], [0, 0, 2, 0, 0.3], [3, 0, 3, 3, 0], [9, 9, 1, 1, 1]], device=backend
    )
    b = torch.cat([a[:2], a.new_tensor([[0, 0, 3, 3, 0]])])
    for gradient in gradients(partial(bevops.boxes_overlap_bev, mode=mode), a, b):
        assert gradient.count_nonzero() == 0


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("column", range(7))
def test_a_non_finite_box_spoils_only_its_own_gradient(backend, bad, column):
    a, b = (uniform(1, 3, 20, 7).float().to(backend) for _ in range(2))
    grad = torch.ones(20, 20, device=backend)
    grad[7] = 0
    expected = bevops.boxes_iou_3d_backward(grad, a, b)
    expected[0][7] = grad[7] = math.nan
    a[7, column] = bad
    torch.testing.assert_close(
        bevops.boxes_iou_3d_backward(grad, a, b), expected, rtol=0, atol=0, equal_nan=True
    )


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("aligned", [False, True])
def test_one_gradient_alone_is_the_same(device, side, aligned):
    pair = [uniform(1, 3, 200, 7).float().to(device) for _ in range(2)]
    function = partial(bevops.boxes_iou_3d, aligned=aligned)
    expected = gradients(function, *pair)[side]
    pair[side].requires_grad_()
    function(*pair).sum().backward()
    assert torch.equal(pair[side].grad, expected)


def test_second_derivatives_say_that_they_are_unsupported(device):
    a = uniform(1, 3, 2, 7).to(device).requires_grad_()
    (first,) = torch.autograd.grad(bevops.boxes_iou_3d(a, a).sum(), a, create_graph=True)
    with pytest.raises(NotImplementedError, match="boxes_iou_3d: second derivatives"):
        first.sum().backward()


@pytest.mark.parametrize("count", [1, 16])
def test_the_gradient_of_a_box_that_meets_very_many_does_not_drift(device, count):
    others = 16_000_000 // count
    a = torch.tensor([0, 0, 4, 2.3, 0], device=device).repeat(count, 1).requires_grad_()
    b = torch.tensor([1.3, 0.4, 4, 2.3, 0], device=device).expand(others, 5)
    (one,) = torch.autograd.grad(bevops.boxes_overlap_bev(a, b[:1]).sum(), a)
    (total,) = torch.autograd.grad(bevops.boxes_overlap_bev(a, b).sum(), a)
    assert_close(total, one.cpu().double() * others)
