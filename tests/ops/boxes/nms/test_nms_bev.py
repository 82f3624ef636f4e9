import math

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.hard_boxes import PLACES, boxes, changed, known_cases, placed, uniform
from tests.support import oracles
from tests.support.arrays import FLOATS, assert_same, layouts, seeds
from tests.support.clouds import on


def nms(device, boxes, scores, threshold, labels=None, **options):
    labels = None if labels is None else labels.to(device)
    return bevops.nms_bev(
        boxes.to(device), scores.to(device), threshold, labels=labels, **options
    ).cpu()


def scattered(count, extent, aspect=3.0):
    many = torch.cat([boxes(aspect) for _ in range(math.ceil(count / 300))])[:count]
    return many * torch.tensor([extent, extent, 1, 1, 1])


def clustered(objects, each):
    """Proposals round each object, some with their heading flipped."""
    count = objects * each
    noise = 0.15 * torch.randn(count, 5).double()
    noise[:, 4] += math.pi * torch.randint(0, 2, (count,))
    return scattered(objects, 30).repeat(each, 1) + noise


@pytest.mark.parametrize("case", known_cases("nms"), ids=lambda case: case["what"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_known_hard_cases(backend, case, dtype):
    given, scores = (torch.tensor(case[key], dtype=dtype) for key in ("boxes", "scores"))
    assert nms(backend, given, scores, case["threshold"]).tolist() == case["expected"]


@settings(max_examples=20)
@given(
    seeds,
    st.sampled_from([1, 2, 16, 17, 60, 270]),
    st.sampled_from([0.0, 0.01, 0.3, 0.7]),
    st.fixed_dictionaries(
        {
            "format": st.sampled_from(["xyxyr", "xywhr", "xyzxyzr", "xyzwhdr"]),
            "max_keep": st.sampled_from([None, None, 0, 1, 5]),
            "clockwise": st.booleans(),
            "degrees": st.booleans(),
        }
    ),
    st.sampled_from([None, [0, 1, 2], [-(2**63), -1, 2**40, 2**40 + 1, 2**63 - 1]]),
    st.sampled_from(FLOATS),
    layouts,
)
def test_every_option_matches_shapely(
    backend, seed, count, threshold, options, names, dtype, layout
):
    torch.manual_seed(seed)
    given = uniform(-5, 5, count, len(options["format"])).to(dtype)
    scores = torch.randn(count).to(dtype)
    labels = names and torch.tensor(names)[torch.randint(len(names), (count,))]
    actual = nms(
        backend, layout(given.to(backend)), layout(scores.to(backend)), threshold, labels, **options
    )
    assert torch.equal(actual, oracles.nms_bev(given, scores, threshold, labels, **options))


@settings(max_examples=20)
@given(
    seeds,
    st.sampled_from([0, 1, 17, 100]),
    st.sampled_from([0.0, 0.3, 1.0]),
    st.sampled_from([0, 1, 5, 100, 300]),
    st.fixed_dictionaries(
        {
            "format": st.sampled_from(["xyxy", "xywhr", "xyzxyzr"]),
            "clockwise": st.booleans(),
            "degrees": st.booleans(),
        }
    ),
    st.booleans(),
    st.sampled_from(FLOATS),
)
def test_padded_matches_shapely(device, seed, count, threshold, max_keep, options, labelled, dtype):
    torch.manual_seed(seed)
    given = uniform(-5, 5, count, len(options["format"])).to(dtype)
    scores = torch.randn(count).to(dtype)
    options = options | {"labels": torch.randint(3, (count,)) if labelled else None}
    found = bevops.nms_bev_padded(
        given.to(device), scores.to(device), threshold, max_keep, **on(device, options)
    )
    assert_same(found, oracles.nms_bev_padded(given, scores, threshold, max_keep, **options))


def _with_giants():
    given = scattered(600, 40)
    given[::50, 2:4] *= 30
    return given


def _with_outliers():
    given = clustered(30, 20)
    given[:12, 0] = (-10.0) ** torch.arange(3, 15)
    return given


SCENES = {
    "clustered": lambda: clustered(30, 20),
    "slivers": lambda: scattered(150, 8, aspect=1000.0),
    "giants among the small": _with_giants,
    "far outliers": _with_outliers,
    "one centre": lambda: scattered(300, 0),
    **{
        name: lambda place=place: placed(clustered(10, 20), place) for name, place in PLACES.items()
    },
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("threshold", [0.01, 0.6])
def test_awkward_scenes_match_shapely(device, scene, threshold):
    given = SCENES[scene]().float()
    scores = torch.rand(len(given))
    assert torch.equal(
        nms(device, given, scores, threshold), oracles.nms_bev(given, scores, threshold)
    )


@pytest.mark.parametrize("label_count", [1, 7, 3000])
def test_many_boxes_keep_what_greedy_suppression_defines(backend, label_count):
    """A box is kept exactly when no better kept box of its label overlaps it too much."""
    given = torch.cat([clustered(100, 25), scattered(2500, 100)]).float().to(backend)
    scores, labels = (
        torch.rand(5000, device=backend),
        torch.randint(label_count, (5000,), device=backend),
    )
    kept = bevops.nms_bev(given, scores, 0.3, labels=labels)
    rank = scores.argsort(descending=True, stable=True).argsort()
    row, column = (
        (bevops.boxes_overlap_bev(given[kept].double(), given, mode="iou") > 0.3).nonzero().T
    )
    suppressed = column[(rank[kept][row] < rank[column]) & (labels[kept][row] == labels[column])]
    assert sorted(kept.tolist() + suppressed.unique().tolist()) == list(range(5000))
    assert (rank[kept].diff() > 0).all()


def test_a_threshold_that_float32_cannot_resolve(backend):
    for box in boxes()[:20, None]:
        pair = torch.cat([box, changed(box, along=0.3, turn=0.2)]).float()
        iou = oracles.boxes_overlap_bev(pair[:1], pair[1:], mode="iou").item()
        assert [len(nms(backend, pair, torch.ones(2), iou + step)) for step in (-1e-10, 1e-10)] == [
            1,
            2,
        ]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("count", [10, 3000])
def test_scores_sort_exactly_and_ties_go_to_the_lower_index(device, dtype, count):
    eps = torch.finfo(dtype).eps
    values = torch.tensor(
        [-math.inf, -1 - eps, -1, -0.0, 0, 1e-40, 1, 1 + eps, math.inf], dtype=dtype
    )
    scores = values[torch.randint(len(values), (count,))]
    assert torch.equal(
        nms(device, torch.ones(count, 5), scores, 1.0), scores.argsort(descending=True, stable=True)
    )


def test_of_identical_boxes_one_is_kept_unless_they_have_no_area(device):
    same, scores = torch.ones(200_000, 5), torch.ones(200_000)
    assert nms(device, same, scores, 0.99).tolist() == [0]
    assert torch.equal(nms(device, 0 * same, scores, 0.0), torch.arange(len(same)))


def test_names_the_first_bad_row(device):
    given, scores = torch.ones(300, 7), torch.ones(300)
    given[5, 2] = math.nan
    assert nms(device, given, scores, 0.5, format="xyzwhdr").tolist() == [0]
    scores[[20, 30]] = math.nan
    with pytest.raises(ValueError, match="scores must be numbers, got NaN at index 20"):
        nms(device, given, scores, 0.5, format="xyzwhdr")
    given[[200, 290], 3] = -math.inf
    with pytest.raises(ValueError, match=r"boxes must be finite, got .* in row 200"):
        nms(device, given, scores, 0.5, format="xyzwhdr", max_keep=0)


def test_memory_is_linear():
    small, large = (
        bevops.plan("nms_bev", bevops.ArraySpec((n, 5)), bevops.ArraySpec((n,)), iou_threshold=0.5)
        for n in (10**5, 10**7)
    )
    assert large.workspace_bytes <= 100 * small.workspace_bytes <= 200 * 10**7
