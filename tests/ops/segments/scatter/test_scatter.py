import math
from functools import partial

import bevops
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import oracles
from tests.support.arrays import assert_close, assert_same, channel_counts, layouts, seeds
from tests.support.comparing import assert_agree, mostly_float64, results_with_gradients

REDUCTIONS = ["sum", "mean", "min", "max"]
every_reduction = pytest.mark.parametrize("reduce", REDUCTIONS)
extremes = pytest.mark.parametrize("reduce", ["min", "max"])
rows = st.one_of(st.tuples(channel_counts), st.sampled_from([(), (2, 3), (3, 1, 2)]))
counts = st.sampled_from([1, 2, 17, 100, 1500])
index_types = st.sampled_from([torch.int32, torch.int64])


def tied(*shape):
    return torch.randint(-20, 21, shape) / 8


def options_for(reduce):
    return {"reduce": reduce, "return_indices": reduce in ("min", "max")}


def offsets_of(index, size):
    return torch.searchsorted(index, torch.arange(size + 1, device=index.device))


@pytest.fixture(params=["scatter", "segment"])
def reduce_sorted(request):
    """Either operator, as a function of a sorted index."""
    if request.param == "scatter":
        return lambda values, index, size, **o: bevops.scatter(values, index, size=size, **o)
    return lambda values, index, size, **o: bevops.segment(values, offsets_of(index, size), **o)


@every_reduction
@settings(max_examples=12)
@given(seeds, counts, rows, st.sampled_from([1, 3, 25]), index_types, mostly_float64, layouts)
def test_scatter_matches_the_oracle(backend, reduce, seed, n, row, groups, kind, dtype, layout):
    torch.manual_seed(seed)
    index = torch.randint(groups, (n,), dtype=kind)
    index = index.sort().values if torch.rand(()) < 0.3 else index
    options = options_for(reduce) | {"size": groups + 2 if torch.rand(()) < 0.5 else None}
    functions = (partial(f, **options) for f in (bevops.scatter, oracles.scatter))
    assert_agree(*functions, [tied(n, *row).to(dtype), index], [0], backend, layout)


@every_reduction
@settings(max_examples=8)
@given(seeds, counts, rows, st.sampled_from([0, 1, 3, 25]), index_types, mostly_float64, layouts)
def test_segment_matches_the_oracle(backend, reduce, seed, n, row, groups, kind, dtype, layout):
    torch.manual_seed(seed)
    ptr = torch.randint(n + 1, (groups + 1,), dtype=kind).sort().values
    functions = (partial(f, **options_for(reduce)) for f in (bevops.segment, oracles.segment))
    assert_agree(*functions, [tied(n, *row).to(dtype), ptr], [0], backend, layout)


def scatter_reduce(values, index, reduce, size):
    name = {"min": "amin", "max": "amax"}.get(reduce, reduce)
    zeros = values.new_zeros(size, values.shape[1])
    return zeros.scatter_reduce(
        0, index[:, None].expand_as(values), values, name, include_self=False
    )


@every_reduction
@pytest.mark.parametrize(
    ("n", "channels", "size", "crowded"),
    [(70_000, 1, 300_000, 0), (40_000, 5, 700, 0.9), (300, 515, 40, 0.5), (50_000, 3, 1, 0)],
    ids=["mostly empty", "crowded", "wide", "one group"],
)
def test_large_calls_match_pytorch(device, reduce, n, channels, size, crowded):
    index = torch.randint(size, (n,)).where(torch.rand(n) >= crowded, size // 2)
    functions = (partial(f, reduce=reduce, size=size) for f in (bevops.scatter, scatter_reduce))
    assert_agree(*functions, [torch.randn(n, channels, dtype=torch.float64), index], [0], device)


@every_reduction
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64])
@pytest.mark.parametrize("channels", [1, 19])
def test_integers_are_exact(backend, reduce_sorted, reduce, dtype, channels):
    """No float holds these numbers. Their sums wrap, so those of a mean are smaller."""
    most = torch.iinfo(dtype).max // (64 if reduce == "mean" else 1)
    values = torch.randint(-most, most, (60, channels), dtype=dtype)
    index, options = torch.randint(5, (60,)).sort().values, options_for(reduce)
    actual = reduce_sorted(values.to(backend), index.to(backend), 6, **options)
    expected = oracles.scatter(values, index, size=6, **options)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_device=False)


@extremes
@pytest.mark.parametrize("n", [3, 30_000])
@pytest.mark.parametrize("value", [2.0, math.inf, -math.inf, torch.finfo().min, math.nan])
def test_ties_go_to_the_lowest_row(backend, reduce_sorted, reduce, n, value):
    values, index = torch.full((n, 2), value), (torch.arange(n) > 0).long()
    function = partial(reduce_sorted, size=3, **options_for(reduce))
    found = results_with_gradients(function, [values.to(backend), index.to(backend)], [0])
    winners = (torch.arange(n) < 2).float()
    expected = [torch.tensor([value, value, 0]), torch.tensor([0, 1, -1]), winners]
    assert_same(found, [column[:, None].expand(-1, 2) for column in expected])


@every_reduction
@pytest.mark.parametrize("channels", [1, 20])
@pytest.mark.parametrize("place", [0, 7, 9999])
def test_nan_spoils_only_its_group_and_column(backend, reduce_sorted, reduce, channels, place):
    values, index = tied(10_005, channels), (torch.arange(10_005) >= 10_000).long()
    values[place, 0] = math.nan
    actual = reduce_sorted(values.to(backend), index.to(backend), 2, reduce=reduce)
    assert actual.isnan().nonzero().tolist() == [[0, 0]]
    assert_close(actual, oracles.scatter(values.double(), index, reduce))


@every_reduction
@pytest.mark.parametrize(("shape", "size"), [((0, 3), 0), ((0, 3), 2), ((4, 0), 2), ((0,), 1)])
def test_empty_sizes(device, reduce_sorted, reduce, shape, size):
    inputs = [torch.ones(shape, device=device), torch.zeros(shape[0], device=device).long()]
    found = results_with_gradients(partial(reduce_sorted, size=size, reduce=reduce), inputs, [0])
    assert_same(found, [torch.zeros(size, *shape[1:]), torch.zeros(shape)])


@pytest.mark.parametrize(("n", "channels"), [(2_000_000, 1), (500_000, 3), (200_000, 32)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_long_sums_do_not_drift(device, reduce_sorted, n, channels, dtype):
    values = torch.full((n, channels), 0.1, dtype=dtype, device=device)
    mean = reduce_sorted(values, torch.zeros(n, device=device).long(), 1, reduce="mean")
    torch.testing.assert_close(mean, values[:1], rtol=2e-5, atol=0)


@every_reduction
def test_second_derivatives(device, reduce_sorted, reduce):
    values = torch.randn(5, 2, dtype=torch.float64, device=device, requires_grad=True)
    index = torch.tensor([0, 0, 2, 2, 2], device=device)
    assert torch.autograd.gradgradcheck(lambda v: reduce_sorted(v, index, 4, reduce=reduce), values)


def test_a_sum_does_not_keep_its_values_for_the_backward_pass():
    values, saved = torch.ones(3, 2, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.dtype), lambda _: None):
        bevops.scatter(values, torch.tensor([0, 1, 0]))
    assert saved == [torch.int64]
