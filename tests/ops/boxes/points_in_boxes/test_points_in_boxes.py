import math

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.hard_boxes import (
    PAIRS,
    PLACES,
    boxes,
    changed,
    placed,
    raised,
    slightly,
    uniform,
)
from tests.support import oracles
from tests.support.arrays import FLOATS, layouts, seeds


def assert_matches_shapely(device, points, solids, layout=torch.clone, **options):
    inside = oracles.points_in_boxes_all(points, solids, **options)
    points, solids = layout(points.to(device)), layout(solids.to(device))
    for all, expected in ((True, inside), (False, oracles.lowest_box(inside))):
        actual = bevops.points_in_boxes(points, solids, all=all, **options)
        torch.testing.assert_close(actual.cpu(), expected)
    return inside


@settings(max_examples=20)
@given(
    seeds,
    st.sampled_from([(), (1,), (3,)]),
    st.tuples(st.sampled_from([0, 1, 17, 200]), st.sampled_from([0, 1, 13, 40]), st.integers(3, 5)),
    st.fixed_dictionaries(
        {
            "format": st.sampled_from(["xyzxyzr", "xyzwhdr"]),
            "origin": st.sampled_from(["center", "bottom"]),
            "clockwise": st.booleans(),
            "degrees": st.booleans(),
        }
    ),
    st.tuples(st.sampled_from(FLOATS), st.sampled_from(FLOATS)),
    layouts,
)
def test_every_option_matches_shapely(backend, seed, batch, sizes, options, dtypes, layout):
    torch.manual_seed(seed)
    points = uniform(-5, 5, *batch, sizes[0], sizes[2]).to(dtypes[0])
    solids = uniform(-5, 5, *batch, sizes[1], 7).to(dtypes[1])
    assert_matches_shapely(backend, points, solids, layout, **options)


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_points_that_nearly_touch_a_side(backend, place):
    footprints = boxes(100.0)
    near = placed(changed(footprints, along=uniform(-0.6, 0.6), across=0.5 + slightly()), place)
    solids = raised(placed(footprints, place), torch.zeros(PAIRS), torch.ones(PAIRS))
    inside = assert_matches_shapely(backend, near[:150, :3] * torch.tensor([1, 1, 0]), solids[:150])
    assert 20 < inside.diagonal().sum() < 130


def test_a_shuffled_cloud_with_outliers_and_one_huge_box(backend):
    points = (uniform(-40, 40, 3000, 3) * torch.tensor([1, 1, 0.02])).float()
    points[:30, 0] = (-10.0) ** torch.arange(30)
    solids = raised(
        boxes()[:100] * torch.tensor([40, 40, 2, 2, 1]), torch.zeros(100), torch.ones(100)
    )
    solids[60, 3:5] = 70
    assert assert_matches_shapely(backend, points, solids.float()).sum() > 1000


def test_the_lowest_of_more_boxes_than_one_tile_holds(backend):
    solids = torch.tensor([0, 0, 0, 0.5, 1, 1, 0]).repeat(20_000, 1)
    solids[:, 0] = torch.arange(20_000) % 15_000
    points = solids[::7, :3]
    actual = bevops.points_in_boxes(points.to(backend), solids.to(backend))
    assert torch.equal(actual.cpu(), points[:, 0].long())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_sides_are_outside_and_faces_inside(backend, dtype):
    box = torch.tensor([[10, 20, 1, 4, 2, 2, 90]], dtype=dtype, device=backend)
    points = box.new_tensor(
        [[11, 20, 1], [10, 18, 1], [10.99, 21.99, 1], [10, 20, 0], [10, 20, 2], [10, 20, 3]]
    )
    assert bevops.points_in_boxes(points, box, degrees=True).tolist() == [-1, -1, 0, 0, 0, -1]
    assert bevops.points_in_boxes(points, box, degrees=True, origin="bottom").tolist() == [
        -1,
        -1,
        0,
        -1,
        0,
        0,
    ]


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_non_finite_points_and_boxes_are_alone(backend, bad):
    points, solids = (
        uniform(-4, 4, 500, 3).float().to(backend),
        uniform(-4, 4, 40, 7).float().to(backend),
    )
    solids[-1] = solids.new_tensor([0, 0, 0, 3e38, 3e38, 3e38, 1])
    expected = bevops.points_in_boxes_all(points, solids)
    assert expected[:, -1].all()
    expected[:3] = expected[:, :7] = False
    points.fill_diagonal_(bad)
    solids.fill_diagonal_(bad)
    assert torch.equal(bevops.points_in_boxes_all(points, solids), expected)
