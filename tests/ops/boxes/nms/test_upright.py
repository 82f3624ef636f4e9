import math
from functools import partial

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.boxes.upright import upright_boxes
from tests.support.arrays import seeds

nms = partial(bevops.nms_bev, format="xyxy")


@settings(max_examples=25)
@given(
    seeds,
    st.sampled_from([0, 1, 17, 300, 2500]),
    st.sampled_from([3.0, 30.0, 300.0]),
    # On whole numbers, many an IoU equals the threshold.
    st.sampled_from([None, 1.0]),
    st.sampled_from([0.0, 0.25, 0.5, 0.7, 1.0]),
    st.sampled_from([torch.float32, torch.float64]),
)
def test_matches_torchvision(backend, seed, count, extent, step, threshold, dtype):
    torchvision = pytest.importorskip("torchvision")
    torch.manual_seed(seed)
    boxes, scores = upright_boxes(count, extent, step, dtype), torch.randperm(count).double()
    actual = nms(boxes.to(backend), scores.to(backend), threshold)
    assert actual.tolist() == torchvision.ops.nms(boxes.double(), scores, threshold).tolist()


def test_it_is_the_rotated_form_with_no_angle(backend):
    boxes, scores = 8 * torch.rand(400, 4, device=backend), torch.rand(400, device=backend).round()
    options = {"labels": torch.randint(3, (400,), device=backend), "max_keep": 150}
    rotated = torch.nn.functional.pad(boxes, (0, 1))
    expected = bevops.nms_bev(rotated, scores, 0.4, format="xyxyr", **options)
    assert torch.equal(nms(boxes, scores, 0.4, **options), expected)


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("column", range(4))
def test_a_non_finite_box_is_refused(device, bad, column):
    boxes = upright_boxes(3).to(device)
    boxes[1, column] = bad
    with pytest.raises(ValueError, match=r"^nms_bev: boxes must be finite"):
        nms(boxes, boxes.new_ones(3), 0.5)
