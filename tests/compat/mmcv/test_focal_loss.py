"""mmcv's focal losses against their formulas. The real ones need a GPU."""

import pytest
import torch
from bevops.compat import mmcv as ops
from bevops.compat.mmcv import kernels
from torch.testing import assert_close

from tests.compat.mmcv.common import on


def sigmoid_formula(logits, target, gamma, alpha):
    p = logits.sigmoid()
    hot = torch.tensor([[c == t for c in range(p.shape[1])] for t in target.tolist()])
    return torch.where(
        hot, -alpha * (1 - p) ** gamma * p.log(), (alpha - 1) * p**gamma * (1 - p).log()
    )


def softmax_formula(logits, target, gamma, alpha):
    rows = zip(logits.softmax(1), target.tolist(), strict=True)
    p = [row[t] if 0 <= t < len(row) else None for row, t in rows]
    zero = logits.new_zeros(())
    return torch.stack([zero if q is None else -alpha * (1 - q) ** gamma * q.log() for q in p])


LOSSES = [
    (ops.sigmoid_focal_loss, ops.SigmoidFocalLoss, sigmoid_formula),
    (ops.softmax_focal_loss, ops.SoftmaxFocalLoss, softmax_formula),
]
TARGET = torch.tensor([0, 3, 4, -1, 2, 1, 3])  # 4 and -1 are no class


@pytest.mark.parametrize(("function", "layer", "formula"), LOSSES)
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize(("gamma", "weight"), [(2.0, None), (0.5, [1, 2, 3, 5]), (0.0, None)])
def test_values_and_gradients(device, function, layer, formula, reduction, gamma, weight):
    logits = torch.randn(7, 4, dtype=torch.float64, requires_grad=True)
    expected = formula(logits, TARGET, gamma, 0.3)
    if weight:
        expected = (expected.t() * torch.tensor([1, 5, 1, 1, 3, 2, 5])).t()
        weight = torch.tensor(weight, dtype=torch.float64, device=device)
    expected = {"none": expected, "sum": expected.sum(), "mean": expected.sum() / 7}[reduction]
    (gradient,) = torch.autograd.grad(expected, logits, expected)
    inputs, options = on(device, logits, TARGET), (gamma, 0.3, weight, reduction)
    for actual in (function(*inputs, *options), layer(*options)(*inputs)):
        assert_close(actual.cpu(), expected)
        assert_close(torch.autograd.grad(actual, logits, actual, retain_graph=True)[0], gradient)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(
    ("function", "loss"), [(ops.sigmoid_focal_loss, 200), (ops.softmax_focal_loss, 100)]
)
def test_confident_logits_stay_finite(device, function, loss, dtype):
    logits = torch.tensor([[200, -200]] * 2, dtype=dtype, device=device, requires_grad=True)
    total = function(logits, torch.tensor([0, 1], device=device), 0.5, 0.25, None, "sum")
    assert (total.dtype, total.item()) == (dtype, loss)
    assert torch.autograd.grad(total, logits)[0].isfinite().all()


@pytest.mark.parametrize("function", [ops.sigmoid_focal_loss, ops.softmax_focal_loss])
def test_no_rows_have_no_loss(device, function):
    assert function(*on(device, torch.zeros(0, 3), torch.zeros(0).long())).item() == 0


@pytest.mark.parametrize(
    ("kind", "formula"), [("sigmoid", sigmoid_formula), ("softmax", softmax_formula)]
)
def test_kernels(device, kind, formula):
    logits = torch.randn(7, 4, dtype=torch.float64, requires_grad=True)
    expected = formula(logits, TARGET, 2, 0.3)
    inputs = on(device, logits.softmax(1) if kind == "softmax" else logits, TARGET, torch.zeros(0))
    output, room = on(device, torch.zeros_like(expected), torch.zeros_like(logits))
    scratch = [output.clone()] if kind == "softmax" else []
    getattr(kernels, f"{kind}_focal_loss_forward")(*inputs, output, gamma=2, alpha=0.3)
    getattr(kernels, f"{kind}_focal_loss_backward")(*inputs, *scratch, room, gamma=2, alpha=0.3)
    (gradient,) = torch.autograd.grad(expected.sum(), logits)
    assert_close((output, room), (expected, gradient), check_device=False)
