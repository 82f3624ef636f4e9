import math

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.hard_boxes import FAMILIES, PLACES, boxes, placed, raised, uniform
from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, layouts, seeds

iou = bevops.boxes_iou_3d


@settings(max_examples=25)
@given(
    seeds,
    st.tuples(st.integers(1, 30), st.integers(1, 30)),
    st.fixed_dictionaries(
        {
            "format": st.sampled_from(["xyzxyzr", "xyzwhdr"]),
            "origin": st.sampled_from(["center", "bottom"]),
            "clockwise": st.booleans(),
            "aligned": st.booleans(),
            "degrees": st.booleans(),
        }
    ),
    st.sampled_from(FLOATS),
    layouts,
)
def test_every_option_matches_shapely(backend, seed, counts, options, dtype, layout):
    torch.manual_seed(seed)
    a, b = (
        uniform(-4, 4, n, 7).to(dtype) for n in (counts[0], counts[0 if options["aligned"] else 1])
    )
    actual = iou(layout(a.to(backend)), layout(b.to(backend)), **options)
    assert actual.dtype == torch.promote_types(dtype, torch.float32)
    assert_close(actual, oracles.boxes_iou_3d(a, b, **options))


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
@pytest.mark.parametrize("origin", ["center", "bottom"])
def test_is_exact_at_any_scale_and_height(backend, place, origin):
    scale, offset = place
    a = boxes()
    a, b = (
        raised(placed(t, place), offset + scale * uniform(-1, 1), scale * uniform(0.01, 3))
        for t in (a, FAMILIES["nearly identical"](a))
    )
    actual = iou(a.to(backend), b.to(backend), aligned=True, origin=origin).cpu()
    expected = oracles.boxes_iou_3d(a, b, aligned=True, origin=origin)
    assert (actual - expected).abs().max() < 1e-5
    assert actual[expected == 0].count_nonzero() == 0
    assert (iou(a.to(backend), a.to(backend), aligned=True, origin=origin) == 1).all()


def test_origin_says_what_z_names(backend):
    low, high = torch.tensor([[[0, 0, 0, 2, 2, 4, 0.0]], [[0, 0, 2, 2, 2, 2, 0]]], device=backend)
    assert iou(low, high).item() == pytest.approx(1 / 5)
    assert iou(low, high, origin="bottom").item() == pytest.approx(1 / 2)


def test_stacked_and_flat_boxes_give_zero(backend):
    stack = torch.tensor([[0, 0, z, 2, 2, depth, 0.3] for z, depth in ((0, 1), (1, 1), (0.5, 0))])
    assert torch.equal(
        iou(stack.to(backend), stack.to(backend), origin="bottom").cpu(),
        torch.tensor([1.0, 1, 0]).diag(),
    )


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("column", [2, 5])
def test_a_non_finite_height_spoils_only_its_own_pairs(backend, bad, column):
    a = uniform(1, 3, 20, 7).float().to(backend)
    expected = iou(a, a)
    a[7, column] = bad
    expected[7] = expected[:, 7] = math.nan
    torch.testing.assert_close(iou(a, a), expected, rtol=0, atol=0, equal_nan=True)
