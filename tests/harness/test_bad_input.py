"""Each message names the operator, the argument, what was expected and what came."""

import bevops
import bevops.torch
import numpy as np
import pytest
import torch

from tests.support.arrays import halves, ones
from tests.support.bad_inputs import GOOD, TOO_LARGE, TYPE_ERRORS, VALUE_ERRORS

BAD = [
    pytest.param(name, changes, error, message, id=f"{name}: {message[:50]}")
    for error, table in ((ValueError, VALUE_ERRORS), (TypeError, TYPE_ERRORS))
    for name, rows in table.items()
    for changes, message in rows
]


def to_tensors(value):
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        return list(map(to_tensors, value))
    return torch.from_numpy(value) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize("convert", [lambda value: value, to_tensors], ids=["numpy", "torch"])
@pytest.mark.parametrize(("name", "changes", "error", "message"), BAD)
def test_is_refused_with_its_cause(name, changes, error, message, convert):
    arguments = {key: convert(value) for key, value in (GOOD[name] | changes).items()}
    with pytest.raises(error, match=f"^{name}: {message}"):
        getattr(bevops, name)(**arguments)
    assert all((array == 1).all() for array in changes.get("out", ()))


def test_kinds_of_array_do_not_mix():
    boxes = ones(2, 5)
    with pytest.raises(TypeError, match="boxes_b must be a NumPy array"):
        bevops.boxes_overlap_bev(boxes, torch.from_numpy(boxes))
    for other in (boxes, torch.from_numpy(boxes).to_sparse()):
        with pytest.raises(TypeError, match="boxes_b must be a dense tensor"):
            bevops.boxes_overlap_bev(torch.from_numpy(boxes), other)


def test_devices_do_not_mix(device):
    other = "meta" if device.type == "cpu" else device
    with pytest.raises(ValueError, match="boxes_b must be on cpu like boxes_a, got"):
        bevops.boxes_overlap_bev(torch.ones(2, 5), torch.ones(2, 5, device=other))


def test_out_may_not_be_an_input_read_only_or_need_a_gradient():
    shared, *others = halves(1, 2, 2, 4)
    with pytest.raises(
        ValueError, match=r"out\[0\] must have memory of its own, but overlaps query"
    ):
        bevops.la_preprocess(shared, shared, shared, 2, out=[shared, *others])
    with pytest.raises(ValueError, match=r"out\[0\] must be writeable"):
        bevops.la_preprocess(
            shared, shared, shared, 2, out=[np.broadcast_to(a, a.shape) for a in halves(1, 2, 2, 4)]
        )
    leaf = torch.ones(1, 2, 2, 4, requires_grad=True)
    with pytest.raises(ValueError, match="out is not differentiable"):
        bevops.la_preprocess(leaf, leaf, leaf, 2, out=to_tensors(halves(1, 2, 2, 4)))


@pytest.mark.parametrize("convert", [lambda value: value, to_tensors], ids=["numpy", "torch"])
@pytest.mark.parametrize(("name", "changes"), TOO_LARGE.items(), ids=TOO_LARGE)
def test_an_impossible_result_is_a_memory_error(name, changes, convert):
    with pytest.raises(MemoryError, match=f"^{name}: "):
        getattr(bevops, name)(
            **{key: convert(value) for key, value in (GOOD[name] | changes).items()}
        )


def test_an_empty_array_may_not_hide_an_absurd_size():
    points = torch.empty(0, 2**63 - 1)
    with pytest.raises(ValueError, match=r"^radius: x must have sizes .* at most 2\^56"):
        bevops.radius(points, points, 1.0)


def test_a_gradient_of_an_absent_input_is_refused():
    given = {key: to_tensors(value) for key, value in GOOD["bev_pool_backward"].items()}
    inputs = [given[key] for key in ("grad", "features", "ranks_feat", "ranks_bev")]
    for device in ("cpu", "meta"):
        with pytest.raises(TypeError, match="depth must be an array since a result has its size D"):
            torch.ops.bevops.bev_pool_backward(*(t.to(device) for t in inputs), None, None, 1, 2, 4)
