"""torch_scatter's names against loops. `make test-models` compares them with the real library."""

import itertools
import math

import pytest
import torch
from bevops.compat import torch_scatter as ops
from torch.testing import assert_close

from tests.compat.mmcv.common import assert_exactly, assert_same_with_gradients, leaves, on

SHAPE, GROUPS = (2, 7, 3), 4
REDUCTIONS = {
    "sum": (torch.sum, 0),
    "mean": (torch.mean, 0),
    "mul": (torch.prod, 1),
    "min": (torch.min, 0),
    "max": (torch.max, 0),
    "logsumexp": (lambda group: group.logsumexp(0), 0),
    "std": (
        lambda group: (group - group.mean()).norm() / math.sqrt(max(1, len(group) - 1) + 1e-6),
        0,
    ),
}
# Along axis 1 of SHAPE: shared, one for each scene, and one for each element.
INDEX_SHAPES = [(7,), (2, 7), (2, 7, 3)]


def groups_of(index):
    """Each place in a result, with its rows."""
    full = (index[None] if index.ndim == 1 else index)[(..., None)[: 1 + (index.ndim < 3)]]
    for scene, group, column in itertools.product(range(2), range(GROUPS), range(3)):
        yield (
            (scene, group, column),
            (full.expand(SHAPE)[scene, :, column] == group).nonzero()[:, 0],
        )


def reduced(src, index, reduce):
    function, empty = REDUCTIONS[reduce]
    result = src.new_full((2, GROUPS, 3), empty)
    for (scene, group, column), rows in groups_of(index):
        if len(rows):
            result[scene, group, column] = function(src[scene, rows, column])
    return result


def random_index(shape):
    """Group 1 is empty."""
    return torch.tensor([0, 2, 3])[torch.randint(3, shape)]


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("shape", INDEX_SHAPES)
def test_scatter(device, reduce, shape):
    (src,), index = leaves(SHAPE), random_index(shape)
    actual = getattr(ops, f"scatter_{reduce}")(*on(device, src, index), -2, dim_size=GROUPS)
    actual = actual[0] if reduce in ("min", "max") else actual
    assert actual.is_contiguous()
    assert_same_with_gradients(actual, reduced(src, index, reduce), [src])


@pytest.mark.parametrize("shape", INDEX_SHAPES)
def test_softmax(device, shape):
    (src,), index = leaves(SHAPE), random_index(shape)
    logs = torch.zeros_like(src)
    for (scene, _, column), rows in groups_of(index):
        logs[scene, rows, column] = src[scene, rows, column].log_softmax(0)
    inputs = on(device, src + 1e4, index)
    actual = torch.stack([ops.scatter_softmax(*inputs, 1), ops.scatter_log_softmax(*inputs, 1)])
    assert_same_with_gradients(actual, torch.stack([logs.exp(), logs]), [src])


def test_a_softmax_may_be_changed_in_place(device):
    (src,), weights = leaves((5,)), torch.arange(5)
    shares = ops.scatter_softmax(*on(device, src, 0 * weights)).mul_(weights.to(device))
    assert_same_with_gradients(shares, src.softmax(0) * weights, [src])


def offsets(index):
    counts = (index[..., None] == torch.arange(GROUPS)).sum(-2)
    return torch.nn.functional.pad(counts.cumsum(-1), (1, 0))


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("scenes", [1, 2])
def test_segments(device, reduce, scenes):
    (src,), index = leaves(SHAPE), random_index((scenes, 7)).sort().values
    for actual in (
        ops.segment_coo(*on(device, src, index), dim_size=GROUPS, reduce=reduce),
        ops.segment_csr(*on(device, src, offsets(index)), reduce=reduce),
    ):
        assert_same_with_gradients(actual, reduced(src, index, reduce), [src])


@pytest.mark.parametrize("scenes", [1, 2])
def test_gathers(device, scenes):
    (src,), index = leaves((2, GROUPS, 3)), random_index((scenes, 7)).sort().values
    for actual in (
        ops.gather_coo(*on(device, src, index)),
        ops.gather_csr(*on(device, src, offsets(index))),
    ):
        assert_same_with_gradients(actual, src.gather(1, index[..., None].expand(SHAPE)), [src])


@pytest.mark.parametrize("dtype", [torch.int8, torch.int64, torch.float16])
def test_places_of_ties_and_of_empty_groups(device, dtype):
    src = torch.tensor([[9, 5, 5, -1], [9, -3, -3, 7]], dtype=dtype, device=device)
    expected = (
        torch.tensor([[5, 0, -1], [0, -3, 7]], dtype=dtype),
        torch.tensor([[1, 4, 3], [4, 1, 3]]),
    )
    index, indptr = on(
        device,
        torch.tensor([[3, 0, 0, 2], [3, 1, 1, 2]]),
        torch.tensor([[1, 3, 3, 4], [1, 1, 3, 4]]),
    )
    assert_exactly([each[:, :3] for each in ops.scatter_max(src, index)], expected)
    assert_exactly(ops.segment_min_csr(src, indptr), expected)


def test_integer_means_round_down_in_scatters_and_towards_0_in_segments(device):
    src, index, indptr = on(
        device, torch.tensor([-1, -2]), torch.tensor([0, 0]), torch.tensor([0, 2])
    )
    assert ops.scatter_mean(src, index).item() == -2
    assert ops.segment_mean_coo(src, index).item() == ops.segment_mean_csr(src, indptr).item() == -1


@pytest.mark.parametrize(
    ("name", "places", "expected"),
    [
        ("scatter_add", [0, 0, 2], [7, 3, 4]),
        ("scatter_mul", [0, 0, 2], [12, 3, 3]),
        ("scatter_mean", [0, 0, 2], [3.5, 3, 4]),
        ("scatter", [0, 0, 2], [7, 3, 4]),
        ("scatter_min", [0, 0, 2], [2, 3, 1]),
        ("segment_max_coo", [0, 0, 2], [3, 3, 3]),
        ("segment_add_csr", [0, 2, 2, 3], [4, 0, 1]),
        ("gather_csr", [1, 1, 1, 2], [3, 1, 3]),
    ],
)
def test_out_is_updated_in_place(device, name, places, expected):
    src, index, out = on(
        device, torch.tensor([2.0, 2, 1]), torch.tensor(places), torch.full((3,), 3.0)
    )
    result = getattr(ops, name)(src, index, out=out)
    assert (result[0] if isinstance(result, tuple) else result) is out
    assert out.tolist() == expected


def test_nothing_reduces_to_nothing(device):
    src, index = on(device, torch.zeros(0, 3), torch.zeros(0).long())
    for function in (ops.scatter_sum, ops.scatter_mul, ops.scatter_softmax, ops.scatter_logsumexp):
        assert function(src, index, 0).shape == (0, 3)
    assert ops.segment_csr(src, index).shape == ops.gather_csr(src, index).shape == (0, 3)
    assert_close(ops.scatter_mean(src, index, 0, dim_size=2).cpu(), torch.zeros(2, 3))


SRC, INDEX = torch.ones(2, 3), torch.tensor([[0, 1, 2], [0, 0, 5]])


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("scatter", (SRC, INDEX, 2), "dim must be"),
        ("scatter", (SRC, INDEX, 1, None, None, "any"), "reduce must be"),
        ("scatter_add", (SRC, INDEX, 1, None, 5), "index must be at least 0 and below 5, got 5"),
        ("scatter_mul", (SRC, -INDEX), "index must be at least 0"),
        ("scatter_max", (SRC, INDEX[0] - 1), "index must be at least 0 and below 2, got -1"),
        ("scatter_mean", (SRC, INDEX.T), r"index must broadcast to the \[2, 3\] of src"),
        ("scatter_sum", (SRC, SRC), "index must be int32 or int64"),
        ("scatter_sum", (SRC, [0, 0, 0]), "index must be a tensor, got list"),
        ("scatter_sum", (SRC, INDEX, 1, torch.zeros(3, 6)), r"out must be \[2, 6\]"),
        ("scatter_softmax", (INDEX, INDEX), "src must be floating"),
        ("segment_coo", (SRC[0], INDEX), "index must have 1 to 1 axes"),
        ("segment_csr", (SRC, INDEX), "indptr must rise .* at most 3, got 5"),
        ("segment_csr", (SRC, INDEX[1]), "indptr"),
        ("gather_csr", (SRC, INDEX[0, :2]), "indptr must have 3 offsets"),
        ("gather_coo", (SRC, INDEX), "index must be at least 0 and below 3, got 5"),
    ],
)
def test_bad_input_is_named(name, arguments, complaint):
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{complaint}"):
        getattr(ops, name)(*arguments)


def test_install_needs_no_real_package(in_new_process):
    program = """
        from bevops.compat import torch_scatter as adapter
        adapter.install()
        import torch_scatter
        from torch_scatter.composite.softmax import scatter_softmax
        from torch_scatter.scatter import scatter_max
        from torch_scatter.utils import broadcast
        assert (scatter_softmax, scatter_max) == (adapter.scatter_softmax, adapter.scatter_max)
        print(sum(getattr(torch_scatter, n) is getattr(adapter, n) for n in adapter.__all__))
    """
    assert in_new_process(program) == "25"
