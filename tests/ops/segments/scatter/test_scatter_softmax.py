import math
from functools import partial

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.segments.scatter.test_scatter import counts, index_types, rows
from tests.support import oracles
from tests.support.arrays import FLOATS, assert_close, layouts, seeds
from tests.support.comparing import assert_agree, mostly_float64


@settings(max_examples=25)
@given(seeds, counts, rows, st.sampled_from([1, 3, 25]), index_types, mostly_float64, layouts)
def test_matches_pytorch_in_each_group(backend, seed, n, row, groups, kind, dtype, layout):
    torch.manual_seed(seed)
    values, index = 3 * torch.randn(n, *row), torch.randint(groups, (n,), dtype=kind)
    function = partial(bevops.scatter_softmax, size=groups + 2 if seed % 2 else None)
    assert_agree(function, oracles.scatter_softmax, [values.to(dtype), index], [0], backend, layout)


@pytest.mark.parametrize(("n", "channels"), [(40_000, 1), (20_000, 8), (50, 2100)])
def test_a_crowded_group_beside_small_ones(device, n, channels):
    index = torch.randint(10, (n,)).where(torch.rand(n) < 0.05, 3)
    inputs = [torch.randn(n, channels).double(), index]
    assert_agree(bevops.scatter_softmax, oracles.scatter_softmax, inputs, [0], device)


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_magnitude_is_safe(backend, dtype):
    most = torch.finfo(dtype).max
    values = torch.tensor([most, -most, most, -most, -most, -math.inf, 1, 0], dtype=dtype)
    index = torch.tensor([0, 1, 0, 1, 0, 2, 2, 3])
    actual = bevops.scatter_softmax(values.to(backend), index.to(backend))
    assert actual.tolist() == [0.5, 0.5, 0.5, 0.5, 0, 0, 1, 1]


def test_small_shares_keep_their_digits(backend):
    values = -torch.arange(80.0)
    actual = bevops.scatter_softmax(values.to(backend), torch.zeros(80, device=backend).long())
    torch.testing.assert_close(actual.cpu().double(), values.double().softmax(0), rtol=1e-5, atol=0)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_group_with_no_finite_maximum_is_nan_as_in_pytorch(backend, bad):
    values, index = torch.randn(6, 3), torch.tensor([0, 1, 0, 1, 1, 2])
    values[[0, 2], 1] = values[3, 2] = bad
    actual = bevops.scatter_softmax(values.to(backend), index.to(backend))
    assert_close(actual, oracles.scatter_softmax(values.double(), index))


def test_long_sums_do_not_drift(device):
    values = torch.full((1_000_000, 2), -2.3, device=device)
    values[0] = 0
    actual = bevops.scatter_softmax(values, torch.zeros(len(values), device=device).long())
    assert actual.double().sum(0).tolist() == pytest.approx([1, 1], rel=2e-5)
