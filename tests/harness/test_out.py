"""`out=` gets the results that the call would return, which other tests compare with oracles."""

from inspect import signature

import bevops
import bevops.torch
import numpy as np
import pytest
import torch

from tests.harness.public_calls import CALLS, converted
from tests.support.arrays import as_tuple, assert_close
from tests.support.comparing import channels_last
from tests.support.operator_cases import CASES
from tests.support.recorders import RECORDERS, Module, assert_follows, traced

FIXED = {label: call for label, call in CALLS.items() if call.fixed_size}
# The first of each function.
SIGNATURES = {call.name: call for call in reversed(FIXED.values())}

every_call = pytest.mark.parametrize("call", FIXED.values(), ids=FIXED)
every_function = pytest.mark.parametrize("call", SIGNATURES.values(), ids=SIGNATURES)
every_kind = pytest.mark.parametrize(
    "kind", [lambda tensor: tensor.cpu().numpy(), lambda tensor: tensor], ids=["numpy", "torch"]
)


def spoiled(results):
    """Arrays like these, in which no element is yet right."""
    return converted(results, lambda t: ~t if t.dtype == torch.bool else torch.full_like(t, -77))


def as_given(arrays):
    return arrays if len(arrays) > 1 else arrays[0]


def assert_filled(out, expected):
    for given, result in zip(out, expected, strict=True):
        if result is not None:
            assert_close(torch.as_tensor(given), result.cpu())


def test_every_function_of_fixed_size_has_it():
    takers = {n for n in bevops.operators() if "out" in signature(getattr(bevops, n)).parameters}
    assert takers == set(SIGNATURES)
    assert takers == {n for n in bevops.operators() if hasattr(torch.ops.bevops, f"{n}_into")}


@every_call
@every_kind
def test_fills_and_returns_the_arrays_given(call, kind, device):
    for n in (0, 20):
        arguments = call.arguments(device, n)
        expected = as_tuple(call.function(**arguments))
        out = converted(spoiled(expected), kind)
        returned = as_tuple(call.function(**converted(arguments, kind), out=as_given(out)))
        assert list(map(id, returned)) == list(map(id, out))
        assert_filled(out, expected)


def _longer(tensor):
    return tensor.new_zeros([size + 1 for size in tensor.shape])


def _text(sizes):
    return ",".join(map(str, sizes))


@every_function
@every_kind
def test_a_wrong_array_is_refused_before_any_is_written(call, kind, device):
    arguments = call.arguments(device)
    first, *rest = spoiled(as_tuple(call.function(**arguments)))
    label = r"out\[0\]" if rest else "out"
    shapes = rf"\[{_text(first.shape)}\], got \[{_text(_longer(first).shape)}\]"
    other_type = torch.int32 if first.dtype == torch.float64 else torch.float64
    for wrong, error, message in [
        (_longer(first), ValueError, f"{label} must have shape {shapes}"),
        (first.to(other_type), TypeError, f"{label} must be .*, got .*(float64|int32)"),
        (torch.stack([first, first], -1)[..., 0], ValueError, f"{label} must be contiguous"),
        ("text", TypeError, r"out\S* must be .*, got str"),
    ]:
        out = converted((wrong, *converted(rest, torch.clone)), kind)
        with pytest.raises(error, match=f"^{call.name}: {message}"):
            call.function(**converted(arguments, kind), out=as_given(out))
        assert_filled(out[1:], rest)
    with pytest.raises(TypeError, match=f"^{call.name}: out must be .*, got tuple"):
        call.function(**converted(arguments, kind), out=converted((first, first, *rest), kind))


@every_kind
@pytest.mark.parametrize("label", ["scatter max, no size", "sparse_neighbors regular"])
def test_a_size_that_depends_on_the_data_is_refused(label, kind, device):
    call = CALLS[label]
    arguments = call.arguments(device)
    out = as_tuple(call.function(**arguments))
    for convert in (kind, lambda tensor: tensor.to("meta")):
        with pytest.raises(ValueError, match=f"^{call.name}: out needs results of a fixed size"):
            call.function(**converted(arguments, convert), out=converted(out, convert))


@every_kind
@pytest.mark.parametrize("image_layout", [torch.clone, channels_last])
@pytest.mark.parametrize("out_layout", [torch.Tensor.contiguous, channels_last])
def test_an_image_may_have_either_memory_format(image_layout, out_layout, kind, device):
    for call in SIGNATURES.values():
        arguments = call.arguments(device)
        if "input" in arguments:
            arguments["input"] = image_layout(arguments["input"])
            expected = as_tuple(call.function(**arguments))
            first, *rest = spoiled(expected)
            out = converted((out_layout(first), *rest), kind)
            call.function(**converted(arguments, kind), out=as_given(out))
            assert_filled(out, expected)


@every_kind
def test_overlap_with_an_input_is_refused(kind):
    values, index = kind(torch.ones(3)), kind(torch.tensor([0, 1, 1]))
    with pytest.raises(ValueError, match="out must have memory of its own, but overlaps values"):
        bevops.scatter_softmax(values, index, out=values)
    image, grid = kind(torch.ones(1, 2, 2, 2)), kind(torch.zeros(1, 2, 2, 2))
    with pytest.raises(ValueError, match="out must have memory of its own, but overlaps input"):
        bevops.grid_sample(image, grid, out=image.swapaxes(1, 3).swapaxes(2, 3))


@every_kind
def test_only_a_result_that_is_not_computed_has_none(kind):
    call = CALLS["sparse_conv backward"]
    arguments = call.arguments("cpu")
    expected = call.function(**arguments)
    arguments, out = converted(arguments, kind), converted(spoiled(expected), kind)
    with pytest.raises((TypeError, ValueError), match=r"out\[1\] must .*, got (None|\[0\])"):
        call.function(**arguments, out=(out[0], None, out[2]))
    with pytest.raises(ValueError, match=r"out\[1\] must be None, since grad_weight is not"):
        call.function(**arguments, weight_grad=False, out=out)
    assert call.function(**arguments, weight_grad=False, out=(out[0], None, out[2]))[1] is None
    assert_filled(out[::2], expected[::2])


@every_kind
def test_one_scene_of_farthest_points_has_no_batch_axis(kind):
    line, out = kind(torch.tensor([[0.0], [1], [2], [4], [10]])), kind(torch.zeros(6).long())
    picks = out[:3]
    assert bevops.farthest_point_sample(line, 3, out=picks) is picks
    assert out.tolist() == [0, 4, 3, 0, 0, 0]
    for wrong, message in [
        (out, r"have shape \[3\], got \[6\]"),
        (picks[None], r"have shape \[3\], got \[1,3\]"),
        (out[::2], r"be contiguous, with strides \[1\], got \[2\]"),
    ]:
        with pytest.raises(ValueError, match=f"^farthest_point_sample: out must {message}"):
            bevops.farthest_point_sample(line, 3, out=wrong)


@every_kind
def test_ranks_are_sorted_in_place(kind):
    ranks = None, kind(torch.tensor([7, 8, 9])), kind(torch.tensor([5, 3, 5]))
    with pytest.raises(ValueError, match=r"out\[2\] must be int64 \[3\], got int64 \[2\]"):
        bevops.sort_bev_ranks(*ranks, out=(*ranks[:2], ranks[2][:2]))
    assert bevops.sort_bev_ranks(*ranks, out=ranks)[1] is ranks[1]
    assert [each.tolist() for each in ranks[1:]] == [[8, 7, 9], [3, 5, 5]]


def test_an_array_on_another_device_is_refused():
    boxes = torch.ones(2, 5)
    with pytest.raises(ValueError, match="out must be on cpu, got meta"):
        bevops.boxes_overlap_bev(boxes, boxes, out=torch.ones(2, 2, device="meta"))
    with pytest.raises(TypeError, match="out must be a dense tensor like the inputs, got ndarray"):
        bevops.boxes_overlap_bev(boxes, boxes, out=np.ones((2, 2), np.float32))


@pytest.mark.parametrize("name", [name for name in SIGNATURES if name in CASES])
def test_no_gradient_is_dropped(name, device):
    case = CASES[name]
    inputs = case.inputs(device)
    expected = as_tuple(case(*inputs))
    out = spoiled(expected)

    def fill(*tensors):
        return case.apply(
            lambda *a, **k: getattr(bevops, name)(*a, **k, out=as_given(out)), *tensors
        )

    leaves = [t.clone().requires_grad_(t.is_floating_point()) for t in inputs]
    if case.differentiable:
        with pytest.raises(ValueError, match=f"^{name}: out is not differentiable"):
            fill(*leaves)
    version = out[0]._version
    with torch.set_grad_enabled(not case.differentiable):
        fill(*leaves)
    assert_filled(out, expected)
    assert out[0]._version > version


def test_an_exported_program_drops_no_gradient():
    model = Module(lambda x: bevops.boxes_iou_3d(x, x, out=x.new_empty(2, 2)))
    program = torch.export.export(model, (torch.ones(2, 7),), strict=False).module()
    with pytest.raises(ValueError, match="out is not differentiable"):
        program(torch.ones(2, 7, requires_grad=True))


@pytest.mark.parametrize(
    "name", [n for n in SIGNATURES if n in CASES and CASES[n].narrowed_by_autocast]
)
def test_under_autocast_it_takes_either_type(name, device):
    call = SIGNATURES[name]
    arguments = call.arguments(device)
    for enabled in (False, True):
        with torch.autocast(device.type, torch.bfloat16, enabled):
            expected = call.function(**arguments)
        with torch.autocast(device.type, torch.bfloat16):
            assert_filled([call.function(**arguments, out=torch.empty_like(expected))], [expected])


def compiled_for_one_size(function, _):
    torch.compiler.reset()
    return torch.compile(function, fullgraph=True, backend="aot_eager")


def exported_for_one_size(function, inputs):
    return torch.export.export(Module(function), tuple(inputs), strict=False).module()


@pytest.mark.parametrize("record", [compiled_for_one_size, exported_for_one_size, traced])
def test_a_program_fills_its_callers_tensors(record, device):
    """One program has every function, since recording is slow."""
    calls = list(SIGNATURES.values())
    arguments = [call.arguments(device) for call in calls]
    expected = [as_tuple(c.function(**given)) for c, given in zip(calls, arguments, strict=True)]
    out = [spoiled(results) for results in expected]
    tensors, tree = torch.utils._pytree.tree_flatten([arguments, out])
    places = [i for i, leaf in enumerate(tensors) if isinstance(leaf, torch.Tensor)]
    functions = [call.function for call in calls]

    def fill(*inputs):
        leaves = list(tensors)
        for i, place in enumerate(places):
            leaves[place] = inputs[i]
        given, arrays = torch.utils._pytree.tree_unflatten(leaves, tree)
        for i, function in enumerate(functions):
            function(**given[i], out=as_given(arrays[i]))
        return arrays[0][0]

    record(fill, [tensors[i].clone() for i in places])(*(tensors[i] for i in places))
    for arrays, results in zip(out, expected, strict=True):
        assert_filled(arrays, results)


@pytest.mark.parametrize("record", RECORDERS.values(), ids=RECORDERS)
def test_sizes_and_real_options_stay_live(record, device):
    def fill(radius, points):
        rows = points.shape[0]
        out = points.new_empty(rows, 3, dtype=torch.long), points.new_empty(rows, dtype=torch.long)
        bevops.radius_padded(points, points, radius, 3, out=out)
        picks = torch.zeros_like(out[1])
        bevops.farthest_point_sample(points, rows, out=picks)
        return *out, picks

    calls = [[torch.tensor(r), torch.rand(n, 2).to(device)] for r, n in ((0.25, 9), (0.75, 13))]
    assert_follows(record, fill, *calls)


def test_inductor_fills_in_place_and_keeps_the_memory_format(device):
    image, grid = torch.rand(2, 3, 4, 5).to(device), torch.rand(2, 2, 3, 2).to(device)
    out = channels_last(image.new_zeros(2, 3, 2, 3))
    torch.compiler.reset()
    program = torch.compile(lambda *a: bevops.grid_sample(*a, "nearest", out=out), fullgraph=True)
    assert program(image, grid) is out
    assert out.stride(1) == 1
    assert torch.equal(out, bevops.grid_sample(image, grid, "nearest"))
