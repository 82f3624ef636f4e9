import math
from functools import partial

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.upright import upright_boxes
from tests.support import oracles
from tests.support.arrays import assert_close, layouts, seeds
from tests.support.comparing import assert_agree

overlap = partial(bevops.boxes_overlap_bev, format="xyxy")


@settings(max_examples=20)
@given(
    seeds,
    st.sampled_from([1, 17, 40]),
    st.fixed_dictionaries(
        {
            "mode": st.sampled_from(["overlap", "iou", "iof"]),
            "aligned": st.booleans(),
            "margin": st.sampled_from([0.0, 0.5]),
        }
    ),
    st.sampled_from([torch.float32, torch.float64]),
    layouts,
)
def test_every_option_matches_the_oracle(backend, seed, count, options, dtype, layout):
    torch.manual_seed(seed)
    # Corners come in either order.
    boxes = [6 * torch.rand(count, 4, dtype=dtype) for _ in range(2)]
    oracle = partial(oracles.boxes_overlap_bev, format="xyxy", **options)
    assert_agree(partial(overlap, **options), oracle, boxes, [0, 1], backend, layout)


@pytest.mark.parametrize("step", [None, 1.0], ids=["anywhere", "shared edges"])
def test_matches_torchvision(backend, step):
    torchvision = pytest.importorskip("torchvision")
    boxes = [upright_boxes(count, 8, step) + torch.tensor([0, 0, 1, 1]) for count in (50, 37)]
    ours = partial(overlap, mode="iou")
    assert_close(ours(*(t.to(backend) for t in boxes)), torchvision.ops.box_iou(*boxes))
    if step is None:  # where boxes touch, it takes the other slope
        assert_agree(ours, torchvision.ops.box_iou, boxes, [0, 1], backend)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_non_finite_box_spoils_its_own_pairs(backend, bad):
    good = upright_boxes(6).to(backend)
    broken = good.clone()
    broken[:4].fill_diagonal_(bad)
    actual = overlap(broken, good)
    assert actual[:4].isnan().all()
    assert torch.equal(actual[4:], overlap(good[4:], good))
