"""The adapter beside the real torch_scatter, on seeded random arguments."""

import inspect
import subprocess
import sys

import pytest
import torch
import torch_scatter as theirs
from bevops.compat import torch_scatter as ours
from draws import seeded
from torch.testing import assert_close

SEEDS = range(150)


def test_names_arguments_and_defaults():
    assert set(ours.__all__) == set(theirs.__all__) - {"torch_scatter", "__version__"}
    for name in ours.__all__:
        found, wanted = (
            [
                (p.name, p.default)
                for p in inspect.signature(getattr(each, name)).parameters.values()
            ]
            for each in (ours, theirs)
        )
        assert found == wanted, name


class Draw:
    """A shape of 1 to 4 axes, an axis of it, and a number of groups."""

    def __init__(self, seed, *, integers=True, ties=True):
        self.random = draw = seeded(seed)
        self.shape = [draw.randint(1, 4) for _ in range(draw.randint(1, 4))]
        self.dim, self.groups = draw.randrange(len(self.shape)), draw.randint(1, 6)
        self.length = self.shape[self.dim] = draw.randint(1, 12)
        self.dtype = draw.choice([torch.float64] * 3 + [torch.int64, torch.int32] * integers)
        self.has_ties = ties and draw.random() < 0.5

    def values(self, length):
        """Of any strides, and never 0, whose gradient in a product torch_scatter drops."""
        shape = [*self.shape[: self.dim], length, *self.shape[self.dim + 1 :]]
        values = torch.randn(shape, dtype=torch.float64)
        if self.has_ties or not self.dtype.is_floating_point:
            values = values.sign() * (2 * values.abs()).ceil()
        if self.random.random() < 0.3:
            values = values.transpose(0, -1).contiguous().transpose(0, -1)
        return values.to(self.dtype).requires_grad_(self.dtype.is_floating_point)

    def leading(self, axes):
        """The first sizes of the shape, with some to be broadcast."""
        return [self.random.choice([size, size, 1]) for size in self.shape[:axes]]

    def any_index(self):
        shape = self.leading(self.random.randint(self.dim + 1, len(self.shape)))
        shape[self.dim] = self.length
        index = torch.randint(self.groups, self.random.choice([shape, [self.length]]))
        if self.random.random() < 0.2:
            return theirs.utils.broadcast(index, torch.empty(self.shape), self.dim)
        return index

    def sorted_index(self):
        return torch.randint(self.groups, [*self.leading(self.dim), self.length]).sort().values

    def offsets(self):
        shape = [*self.leading(self.dim), self.groups + 1]
        return torch.randint(self.length + 1, shape).sort().values

    def size_or_out(self):
        out = self.values(self.groups).detach().contiguous()
        return self.random.choice([{}, {"dim_size": self.groups + 1}, {"out": out}])


def assert_agree(name, src, *arguments, **keywords):
    results, are_contiguous = [], []
    for library in (ours, theirs):
        own = {key: value.clone() if key == "out" else value for key, value in keywords.items()}
        found = getattr(library, name)(src, *arguments, **own)
        values, gradient = found[0] if isinstance(found, tuple) else found, None
        if src.requires_grad:
            weights = torch.arange(values.numel()).double().view(values.shape).cos()
            gradient = torch.autograd.grad(values, src, weights)
        results.append((found, own.get("out"), gradient))
        are_contiguous.append(values.is_contiguous())
    assert_close(*results, msg=lambda text: f"{name} {list(keywords)}: {text}")
    assert are_contiguous != [False, True]


@pytest.mark.parametrize("seed", SEEDS)
def test_scatters(seed):
    draw = Draw(seed)
    src, index, options = draw.values(draw.length), draw.any_index(), draw.size_or_out()
    dim = draw.random.choice([draw.dim, draw.dim - src.ndim])
    for reduce in ("sum", "add", "mul", "mean", "min", "max"):
        assert_agree(f"scatter_{reduce}", src, index, dim, **options)
        assert_agree("scatter", src, index, dim, reduce=reduce, **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_composites(seed):
    draw = Draw(seed, integers=False, ties=False)
    src, index, options = draw.values(draw.length), draw.any_index(), draw.size_or_out()
    if "out" not in options:
        assert_agree("scatter_softmax", src, index, draw.dim, **options)
        assert_agree("scatter_log_softmax", src, index, draw.dim, **options)
    # torch_scatter's gradients of these are NaN, or raise, for small groups.
    assert_agree("scatter_logsumexp", src.detach(), index, draw.dim, dim_size=draw.groups)
    options = {key: abs(value) for key, value in options.items()}
    assert_agree("scatter_std", src.detach(), index, draw.dim, unbiased=seed % 2 == 0, **options)


def test_gradients_of_composites_over_large_groups():
    src, index = torch.randn(40, 3).double().requires_grad_(), torch.arange(40) % 4
    assert_agree("scatter_std", src, index, 0)
    assert_agree("scatter_logsumexp", src.detach(), index, 0, out=torch.randn(4, 3).double(), eps=0)


@pytest.mark.parametrize("seed", SEEDS)
def test_sorted_ids(seed):
    draw = Draw(seed)
    src, index = draw.values(draw.length), draw.sorted_index()
    options = {"dim_size": draw.groups + 1} if seed % 2 else {}
    # torch_scatter's backward passes do not broadcast the index.
    whole = index.expand(*src.shape[: draw.dim], -1).contiguous()
    # With `out`, it starts from group 0's entry whatever the first id, and its places are stale.
    from_0, out = whole.clone(), draw.values(draw.groups).detach().contiguous()
    from_0[..., 0] = 0
    for reduce in ("sum", "add", "mean", "min", "max"):
        assert_agree(f"segment_{reduce}_coo", src.detach(), index, **options)
        assert_agree("segment_coo", src, whole, reduce=reduce, **options)
        assert_agree("segment_coo", src.detach(), from_0, reduce=reduce, out=out)
    assert_agree("gather_coo", draw.values(draw.groups), whole)
    assert_agree("gather_coo", draw.values(draw.groups), whole, out=src.detach().contiguous())


@pytest.mark.parametrize("seed", SEEDS)
def test_offsets(seed):
    draw = Draw(seed)
    src, indptr = draw.values(draw.length), draw.offsets()
    out = {"out": draw.values(draw.groups).detach().contiguous()} if seed % 3 == 0 else {}
    # For a row in no segment, torch_scatter's gradient is whatever its memory held.
    whole = indptr.clone()
    whole[..., 0], whole[..., -1] = 0, draw.length
    for reduce in ("sum", "add", "mean", "min", "max"):
        assert_agree(f"segment_{reduce}_csr", src.detach(), indptr, **out)
        assert_agree("segment_csr", src, whole, reduce=reduce, **out)
    assert_agree("gather_csr", draw.values(draw.groups), whole)
    assert_agree("gather_csr", draw.values(draw.groups), indptr, out=src.detach().contiguous())


def test_install_switches_the_real_package_and_pytorch_geometric_and_leaves_scripts():
    program = """
import torch
from bevops.compat import torch_scatter as adapter
adapter.install()
import torch_scatter
from torch_geometric.utils import segment
assert torch_scatter.scatter is adapter.scatter
src, index = torch.tensor([1.0, 2, 4]), torch.tensor([0, 1, 1])
with torch.profiler.profile() as profile:
    print(segment(src, torch.tensor([0, 1, 3])).tolist())
print("bevops::segment" in {event.name for event in profile.events()})
print(torch.jit.script(torch_scatter.scatter)(src, index).tolist())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["[1.0, 6.0]", "True", "[1.0, 6.0]"]
