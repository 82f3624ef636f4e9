"""What `export` promises beyond each operator's plain call."""

from functools import partial

import bevops.onnx
import onnx
import pytest
import torch
from bevops.onnx.filling import FillByCopy
from torch.nn import functional

from tests.onnx import sessions
from tests.onnx.joined import Joined
from tests.support.arrays import assert_close, assert_same
from tests.support.recorders import Module

# An IoU of exactly 7/10, which is above the float32 that is nearest to 0.7.
BOXES = torch.tensor([[0, 0, 10, 1], [0, 0, 7, 1]], dtype=torch.float64)
# Just inside cell 1 if a cell is 0.1 wide, and in cell 0 by the float32 that is nearest to that.
POINTS = torch.full((2, 3), 0.1 + 1e-12, dtype=torch.float64)
EXTENT = (0, 0, 0, 1, 1, 1)


def suppress(boxes, threshold=0.7):
    return bevops.nms_bev(boxes, boxes[:, 2], threshold, format="xyxy")


def fill_a_view(image, grid):
    room = image.new_zeros(2, *image.shape[:2], *grid.shape[1:3])
    bevops.grid_sample(image, grid, out=room[1])
    return room


def fill_with_live_real(points, size):
    cells = torch.empty_like(points, dtype=torch.int32)
    bevops.voxel_coords(points, (size, 0.1, 0.1), EXTENT, out=cells)
    return cells


def fill_three(tokens):
    out = [tokens.new_empty(1, 2, 4, 8, dtype=torch.bfloat16) for _ in range(3)]
    bevops.la_preprocess(tokens, tokens + 1, tokens + 2, 4, dtype=torch.bfloat16, out=out)
    return tuple(out)


def branch(values, index):
    def reduced(reduce):
        return lambda values, index: bevops.scatter(values, index, reduce, size=4).clone()

    return torch.cond(values.sum() > 0, reduced("max"), reduced("sum"), (values, index))


def double(number):
    return torch.tensor(number, dtype=torch.float64)


CALLS = {
    "threshold": (suppress, lambda: [BOXES.clone()]),
    "live threshold": (suppress, lambda: [BOXES.clone(), double(0.7)]),
    "cells": (lambda p: bevops.voxel_coords(p, (0.1,) * 3, EXTENT), lambda: [POINTS.clone()]),
    "out with a live real": (fill_with_live_real, lambda: [POINTS.clone(), double(0.1)]),
    "out in a view": (fill_a_view, lambda: [torch.rand(2, 3, 4, 5), torch.rand(2, 3, 4, 2)]),
    "three outs": (fill_three, lambda: [torch.rand(1, 3, 2, 8)]),
    "branch": (branch, lambda: [torch.rand(9, 2), torch.arange(9) % 4]),
    "half": (
        lambda values, index: bevops.scatter(values.half(), index, "mean"),
        lambda: [torch.rand(9, 2), torch.arange(9).int() % 4],
    ),
    "size in a tensor": (
        lambda values, index, size: bevops.scatter(values, index, size=size),
        lambda: [torch.rand(9, 2), torch.arange(9) % 4, torch.randint(5, 99, ())],
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    torch.manual_seed(0)
    model = Joined({label: call for label, (call, _) in CALLS.items()})
    path = tmp_path_factory.mktemp("export") / "model.onnx"
    bevops.onnx.export(model, tuple(make() for _, make in CALLS.values()), path)
    run = partial(sessions.run, sessions.session(path))
    return model.compared(run, [make() for _, make in CALLS.values()])


@pytest.mark.parametrize("label", CALLS)
def test_equals_eager_pytorch(label, results):
    assert_same(*results[label])


def test_reals_are_carried_whole(results):
    assert suppress(BOXES, torch.tensor(0.7).item()).tolist() == [0]
    for label in "threshold", "live threshold":
        assert results[label][0][0].tolist() == [0, 1]
    for label in "cells", "out with a live real":
        assert results[label][0][0].tolist() == [[1, 1, 1]] * 2


def test_calls_of_one_operator_keep_their_own_standard_forms(tmp_path):
    modes = ("bilinear", "nearest", "bilinear")

    def sample_with(function):
        return lambda image, grid: [
            function(image + i, grid, mode, align_corners=False) for i, mode in enumerate(modes)
        ]

    torch.manual_seed(0)
    inputs, path = (torch.rand(1, 2, 5, 6), torch.rand(1, 3, 4, 2)), tmp_path / "model.onnx"
    program = torch.export.export(Module(sample_with(bevops.grid_sample)), inputs)
    bevops.onnx.export(program, inputs, path, opset_version=20, output_names=["a", "b", "c"])

    model = onnx.load(path)
    types = [node.op_type for node in model.graph.node if node.domain == "bevops"]
    assert types == ["grid_sample", "variant_1", "grid_sample"]
    assert [(each.name, each.overload) for each in model.functions] == [(n, "") for n in types[:2]]
    assert [each.name for each in model.graph.output] == ["a", "b", "c"]
    expected = sample_with(functional.grid_sample)(*inputs)
    for found, wanted in zip(
        sessions.run(sessions.session(path, library=False), *inputs), expected, strict=True
    ):
        assert_close(found, wanted)

    # The library's kernels take the place of the functions, whatever those hold.
    for function in model.functions:
        del function.node[:]
        function.node.append(onnx.helper.make_node("Neg", function.input[:1], function.output))
    for found, wanted in zip(
        sessions.run(sessions.session(model.SerializeToString()), *inputs), expected, strict=True
    ):
        assert_close(found, wanted)


def test_portable_names_the_operator_that_has_no_such_form(tmp_path):
    with pytest.raises(NotImplementedError, match=r"nms_bev: .* no form in standard ONNX"):
        bevops.onnx.export(Module(suppress).eval(), (BOXES,), tmp_path / "m.onnx", portable=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("out", "message"),
    [(torch.empty(2, 3), "out must be torch.int32"), (torch.empty(4, 2, 3).int(), "out must have")],
    ids=["type", "shape"],
)
def test_an_out_that_does_not_fit_is_refused(out, message):
    with FillByCopy(), pytest.raises((TypeError, ValueError), match=f"voxel_coords: {message}"):
        bevops.voxel_coords(POINTS, (1, 1, 1), EXTENT, out=out)


@pytest.mark.parametrize(("name", "value"), [("dynamo", False), ("verify", True)])
def test_options_that_cannot_work_are_refused(name, value, tmp_path):
    with pytest.raises(ValueError, match=f"export: {name} must be {not value}"):
        bevops.onnx.export(Module(suppress), (BOXES,), tmp_path / "m.onnx", **{name: value})
