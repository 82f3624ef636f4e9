"""Sizes and options stay live in a program that is compiled, exported or traced."""

import bevops
import numpy as np
import pytest
import torch

from tests.support.arrays import as_tuple, assert_close
from tests.support.discovery import joined_table
from tests.support.operator_cases import CASES
from tests.support.recorders import RECORDERS, Module, assert_follows, compiled, traced

IS_OLD = torch.__version__ < "2.6"
SIGNATURES = {label: case for label, case in CASES.items() if label == case.name}


# Every integer option, from a size. None is 0 or 1, which PyTorch never treats as symbolic.
COUNTS = joined_table("live_options", "COUNTS")
# Every real option, from a number.
REALS = joined_table("live_options", "REALS")
# Every input that may be a list, from a size.
LISTS = joined_table("live_options", "LISTS")

every_recorder = pytest.mark.parametrize("record", RECORDERS.values(), ids=RECORDERS)
differentiable = [name for name, case in SIGNATURES.items() if case.differentiable]


def operators_with(condition):
    return {name for name in SIGNATURES if condition(bevops.schema(name))}


def test_every_operator_with_such_an_argument_has_a_case():
    def has(kind):
        return lambda declared: any(entry.type.startswith(kind) for entry in declared.attributes)

    # grid_sample's integers are orders of derivatives, which its function does not take.
    assert set(COUNTS) == operators_with(has("int")) - {"grid_sample"}
    assert set(REALS) == operators_with(has("float"))
    assert set(LISTS) == operators_with(lambda s: any(entry.metadata for entry in s.inputs))


def with_arguments(name, arguments_of):
    """A function of a case's inputs and of one more, from which the other arguments follow."""
    case, function = SIGNATURES[name], getattr(bevops, name)
    names = case.input_names(len(case.inputs("cpu")))

    def call(source, *inputs):
        given = {key: inputs[i] for i, key in enumerate(names)}
        arguments = {**given, **case.options, **arguments_of(source)}
        return as_tuple(function(**arguments))

    return call


def from_each(tables, name, source):
    """The arguments from those of the tables that have the operator."""
    given = [table[name](source) for table in tables if name in table]
    return {key: value for arguments in given for key, value in arguments.items()}


@every_recorder
@pytest.mark.parametrize("name", COUNTS | LISTS)
def test_counts_and_lists_follow_sizes(name, record, device):
    function = with_arguments(name, lambda ruler: from_each([COUNTS, LISTS], name, ruler.shape[0]))
    calls = [
        [torch.empty(n), *SIGNATURES[name].inputs(device, n, requires_grad=True)] for n in (11, 13)
    ]
    assert_follows(record, function, *calls)


@every_recorder
@pytest.mark.parametrize("name", REALS)
def test_reals_follow_tensors(name, record, device):
    inputs = SIGNATURES[name].inputs(device, 11, requires_grad=True)
    function = with_arguments(name, REALS[name])
    assert_follows(record, function, *([torch.tensor(r), *inputs] for r in (0.25, 0.75)))


# Each takes seconds, and has only kinds of option that another operator has.
ALIKE_IN_OPTIONS = {
    *("knn_padded", "nms_bev_padded", "sparse_neighbors_padded", "voxelize_padded"),
    "deform_conv2d",
    "roi_align_rotated",
    "roi_point_pool",
    "roi_voxel_pool",
    "scatter_softmax",
}


@pytest.mark.parametrize(
    ("integer", "real"),
    [(np.int64, np.float64), (torch.tensor, torch.tensor)],
    ids=["numpy", "tensor"],
)
@pytest.mark.parametrize("name", [name for name in COUNTS | REALS if name not in ALIKE_IN_OPTIONS])
def test_compiles_with_scalars_as_options(name, integer, real, device):
    def options(given):
        return from_each([COUNTS], name, given[0]) | from_each([REALS], name, given[1])

    inputs, function = SIGNATURES[name].inputs(device, 11), with_arguments(name, options)
    torch.compiler.reset()
    program = torch.compile(function, backend="eager")
    for n, r in ((11, 0.25), (12, 0.75)):
        torch.testing.assert_close(
            program((integer(n), real(r)), *inputs), function((n, r), *inputs)
        )


@pytest.mark.parametrize("scalar", [np.bool_, torch.tensor])
def test_compiles_with_scalar_flags(scalar, device):
    if scalar is np.bool_ and IS_OLD:
        pytest.skip("this PyTorch compiles no function of a NumPy bool")
    (points,) = SIGNATURES["knn_graph"].inputs(device)
    torch.compiler.reset()
    program = torch.compile(lambda loop: bevops.knn_graph(points, 2, loop=loop), backend="eager")
    for loop in (False, True):
        assert torch.equal(program(scalar(loop)), bevops.knn_graph(points, 2, loop=loop))


def test_flags_and_out_follow_a_trace(device):
    def call(tokens, points):
        padded = tokens.new_empty(1, 2, tokens.shape[1] + 1, 4, dtype=torch.float16)
        out = [padded.clone() for _ in range(3)]
        bevops.la_preprocess(tokens, tokens, tokens, padded.shape[2], out=out)
        return *out, bevops.knn_graph(points, 2, loop=points.shape[0] > 4)

    calls = [[torch.rand(1, n, 2, 4).to(device), torch.rand(n, 2).to(device)] for n in (3, 6)]
    assert_follows(traced, call, *calls)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda x: (0.5, 3 - x.shape[0]), "max_num_neighbors must be at least 0, got -2"),
        (lambda x: (x[0], 3), "r must be one number, got shape"),
        (lambda x: (x.new_full((), -1), 3), "r must be at least 0, got -1"),
    ],
    ids=["negative count", "two reals", "negative real"],
)
def test_bad_live_options_are_named(options, message):
    points, sizes = torch.rand(5, 2), (({0: torch.export.Dim("points")},),)
    model = Module(lambda x: bevops.radius_padded(x, x, *options(x)))
    with pytest.raises((TypeError, ValueError), match=f"radius_padded: {message}"):
        torch.export.export(model, (points,), dynamic_shapes=sizes, strict=False).module()(points)


@pytest.mark.parametrize("name", differentiable)
def test_compiles_torch_func_grad(name, device):
    if not SIGNATURES[name].fixed_size and IS_OLD:
        pytest.skip("this PyTorch compiles no transform of a data-dependent size")
    first, loss = SIGNATURES[name].loss_of_one_input(device)
    gradient = torch.func.grad(loss)
    assert_close(compiled(gradient)(first), gradient(first).cpu())


@pytest.mark.parametrize("name", differentiable)
def test_backward_through_vmap(name, device):
    first, loss = SIGNATURES[name].loss_of_one_input(device)
    # The samples are alike, since results of unequal sizes cannot be stacked.
    samples = torch.stack([first, first]).requires_grad_()
    weights = torch.tensor([1.0, 2.0], device=device)
    (actual,) = torch.autograd.grad(torch.vmap(loss)(samples), samples, weights)
    expected = torch.func.grad(loss)(first).cpu()
    assert_close(actual, torch.stack([expected, 2 * expected]))
