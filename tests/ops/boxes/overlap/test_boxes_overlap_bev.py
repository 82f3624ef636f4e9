import math

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.hard_boxes import FAMILIES, PAIRS, PLACES, boxes, known_cases, placed, uniform
from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, layouts, seeds

overlap = bevops.boxes_overlap_bev


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=12)
@given(seeds, st.sampled_from(list(PLACES.values())), st.sampled_from([3.0, 16.0, 1000.0]))
def test_hard_families_are_exact(backend, family, seed, place, aspect):
    torch.manual_seed(seed)
    a = boxes(aspect)
    a, b = placed(a, place), placed(FAMILIES[family](a), place)
    for mode in ("iou", "iof"):
        for first, second in ((a, b), (b, a)):
            actual = overlap(first.to(backend), second.to(backend), mode=mode, aligned=True).cpu()
            expected = oracles.boxes_overlap_bev(first, second, mode=mode, aligned=True)
            assert (actual - expected).abs().max() < 1e-5
            assert ((actual >= 0) & (actual <= 1)).all()
            assert actual[oracles.box_gaps(first, second) > 1e-13 * place[0]].count_nonzero() == 0


@pytest.mark.parametrize("case", known_cases("iou"), ids=lambda case: case["what"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_known_hard_cases(backend, case, dtype):
    a, b = (torch.tensor([case[key]], dtype=dtype, device=backend) for key in "ab")
    for actual in (overlap(a, b, mode="iou"), overlap(b, a, mode="iou")):
        assert actual.item() == pytest.approx(case["expected"], abs=1e-5)
        assert (actual.item() == 0) == (case["expected"] == 0)


@given(
    seeds,
    st.tuples(st.integers(1, 40), st.integers(1, 40)),
    st.fixed_dictionaries(
        {
            "format": st.sampled_from(["xyxyr", "xywhr", "xyzxyzr", "xyzwhdr"]),
            "mode": st.sampled_from(["overlap", "iou", "iof"]),
            "clockwise": st.booleans(),
            "aligned": st.booleans(),
            "margin": st.sampled_from([0.0, 0.3]),
            "degrees": st.booleans(),
        }
    ),
    st.sampled_from(FLOATS),
    layouts,
)
def test_every_option_matches_shapely(backend, seed, counts, options, dtype, layout):
    torch.manual_seed(seed)
    columns = len(options["format"])
    a, b = (
        uniform(-5, 5, n, columns).to(dtype)
        for n in (counts[0], counts[0 if options["aligned"] else 1])
    )
    a[:, -1] *= 100
    actual = overlap(layout(a.to(backend)), layout(b.to(backend)), **options)
    assert actual.dtype == torch.promote_types(dtype, torch.float32)
    assert_close(actual, oracles.boxes_overlap_bev(a, b, **options))


@pytest.mark.parametrize("counts", [(3, 6000), (3000, 2), (300, 300)], ids=str)
def test_a_pair_does_not_depend_on_its_tile(backend, counts):
    a, b = (uniform(0, 9, n, 5).float().to(backend) for n in counts)
    rows, columns = torch.cartesian_prod(*map(torch.arange, counts)).T
    assert torch.equal(overlap(a, b).flatten(), overlap(a[rows], b[columns], aligned=True))


def test_identical_boxes_far_away_give_exactly_one(backend):
    a = (boxes() + torch.tensor([300, 300, 0, 0, 0])).float().to(backend)
    assert (overlap(a, a, mode="iou", aligned=True) == 1).all()


def test_corners_far_away_keep_their_centre(backend):
    a, b = ((uniform(-2, 2, PAIRS, 5) + torch.tensor([5000] * 4 + [0])).float() for _ in range(2))
    options = {"format": "xyxyr", "mode": "iou", "aligned": True}
    actual = overlap(a.to(backend), b.to(backend), **options).cpu()
    assert (actual - oracles.boxes_overlap_bev(a, b, **options)).abs().max() < 1e-5


def test_map_coordinates_in_float64(backend):
    a, b = (boxes() + torch.tensor([4.4e5, 5.3e6, 0, 0, 0]) for _ in range(2))
    assert_close(
        overlap(a.to(backend), b.to(backend), aligned=True),
        oracles.boxes_overlap_bev(a, b, aligned=True),
    )


@pytest.mark.parametrize("degrees", [False, True])
def test_any_angle(backend, degrees):
    a, b = boxes().float(), boxes().float()
    a[:, 4] = uniform(-1, 1).sign() * 10 ** uniform(3, 38)
    actual = overlap(a.to(backend), b.to(backend), aligned=True, degrees=degrees)
    assert_close(actual, oracles.boxes_overlap_bev(a, b, aligned=True, degrees=degrees))


def test_clockwise_turns_x_towards_y(backend):
    bar = torch.tensor([[0, 0, 10, 1, math.pi / 4]], device=backend)
    spot = torch.tensor([[2, 2, 0.5, 0.5, 0]], device=backend)
    assert overlap(bar, spot).item() == pytest.approx(0.25, abs=1e-6)
    assert overlap(bar, spot, clockwise=False).item() == 0


def test_margin_closes_a_smaller_gap_only(backend):
    a, b = torch.tensor([[[0, 0, 2, 2, 0.0]], [[2.5, 0, 2, 2, 90]]], device=backend)
    assert [overlap(a, b, margin=margin, degrees=True).item() for margin in (0, 0.5, 1)] == [
        0,
        0,
        1.5,
    ]


@pytest.mark.parametrize("mode", ["overlap", "iou", "iof"])
def test_boxes_with_no_area_give_zero(backend, mode):
    flat = torch.tensor([[0, 0, 0, 0, 0], [0, 0, 2, 0, 0.3]], device=backend)
    every = torch.cat([flat, flat.new_tensor([[0, 0, 3, 3, 0]])])
    assert (
        overlap(flat, every, mode=mode).count_nonzero()
        == overlap(every, flat, mode=mode).count_nonzero()
        == 0
    )


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("column", range(5))
@pytest.mark.parametrize("format", ["xywhr", "xyxyr"])
def test_a_non_finite_box_spoils_only_its_own_pairs(backend, bad, column, format):
    a = (boxes()[:20] * torch.tensor([30, 30, 1, 1, 1])).float().to(backend)
    expected = overlap(a, a, format=format)
    a[7, column] = bad
    expected[7] = expected[:, 7] = math.nan
    torch.testing.assert_close(
        overlap(a, a, format=format), expected, rtol=0, atol=0, equal_nan=True
    )
