"""Every operator is exported on one input, and gives eager PyTorch's bits on others."""

from functools import partial

import bevops
import onnx
import pytest
import torch
from bevops.onnx.nodes import StoredCall

from tests.harness.test_recorded_programs import (
    ALIKE_IN_OPTIONS,
    COUNTS,
    LISTS,
    REALS,
    SIGNATURES,
    from_each,
    with_arguments,
)
from tests.onnx import sessions
from tests.onnx.joined import Joined
from tests.support.arrays import as_tuple, assert_same
from tests.support.operator_cases import CASES
from tests.support.recording import recorded_calls

FORWARD = {name for name in bevops.operators() if not name.endswith("_backward")}
DISTINCT = {label: case for label, case in CASES.items() if not case.only_other_kernels}
# The others take seconds, and have only kinds of option that these have.
LIVE = [
    name
    for name in COUNTS | LISTS | REALS
    if name not in ALIKE_IN_OPTIONS and not name.endswith(("_graph", "_padded"))
]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    def inputs(size):
        return [case.inputs("cpu", size) for case in DISTINCT.values()]

    torch.manual_seed(0)
    model, path = Joined(DISTINCT), tmp_path_factory.mktemp("plain") / "model.onnx"
    model.export(inputs(11), inputs(23), path)
    run = partial(sessions.run, sessions.session(path))
    return path, {size: model.compared(run, inputs(size)) for size in (23, 1, 0)}


def test_the_file_is_valid_and_has_every_operator(plain):
    model = onnx.load(plain[0])
    onnx.checker.check_model(model, full_check=True)
    assert {node.op_type for node in model.graph.node if node.domain == "bevops"} >= FORWARD
    assert {each.domain: each.version for each in model.opset_import}["bevops"] == 1


@pytest.mark.parametrize("label", DISTINCT)
def test_other_sizes(label, plain):
    for pairs in plain[1].values():
        assert_same(*pairs[label])


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    def call(name):
        def options(given):
            return from_each([COUNTS, LISTS], name, given[0]) | from_each([REALS], name, given[1])

        function = with_arguments(name, options)
        return lambda ruler, real, *inputs: function((ruler.shape[0], real), *inputs)

    def inputs(n, r):
        return [[torch.empty(n), torch.tensor(r), *SIGNATURES[x].inputs("cpu", n)] for x in LIVE]

    torch.manual_seed(0)
    model = Joined({name: call(name) for name in LIVE})
    path = tmp_path_factory.mktemp("live") / "model.onnx"
    model.export(inputs(11, 0.25), inputs(13, 0.7), path)
    return model.compared(partial(sessions.run, sessions.session(path)), inputs(13, 0.7))


@pytest.mark.parametrize("name", LIVE)
def test_live_options(name, live):
    assert_same(*live[name])


@pytest.mark.parametrize("case", DISTINCT.values(), ids=DISTINCT)
def test_every_type_and_gradient_in_the_library(case):
    for dtype in case.dtypes():
        inputs = case.inputs("cpu", dtype=getattr(torch, dtype), requires_grad=True)
        with recorded_calls() as calls:
            result = as_tuple(case(*inputs))[0]
            if result.requires_grad:
                result.backward(torch.ones_like(result))
        assert calls
        for operator, arguments, results in calls:
            declared = bevops.schema(operator._opname)
            names = [entry.name for entry in (*declared.inputs, *declared.attributes)]
            given = dict(zip(names, arguments, strict=False))
            tensors = {name: t for name, t in given.items() if isinstance(t, torch.Tensor)}
            stored = StoredCall(declared.name, list(tensors), given).attributes()
            expected = [tensor.detach() for tensor in as_tuple(results)]
            types = [tensor.dtype for tensor in expected]
            model = sessions.one_node(declared.name, tensors, types, stored["options"])
            assert_same(sessions.run(sessions.session(model), *tensors.values()), expected)
