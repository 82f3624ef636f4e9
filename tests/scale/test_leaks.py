"""100,000 calls, some with gradients and some refused, must not grow the process."""

import pytest
import torch

from tests.support.arrays import as_tuple
from tests.support.heap import bytes_in_use
from tests.support.operator_cases import CASES

CALLS = 100_000


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_calls_leak_nothing(case):
    tensors, leaves = case.inputs("cpu", 2), case.inputs("cpu", 2, requires_grad=True)

    def one_hundred():
        for _ in range(45):
            case(*(t.detach() for t in tensors))
            case(*(t.numpy() for t in tensors))
        for _ in range(10):
            first = as_tuple(case(*leaves))[0]
            if case.differentiable:
                first.backward(torch.ones_like(first))
        with pytest.raises((TypeError, ValueError)):
            case(tensors[0].flatten(), *tensors[1:])

    for _ in range(20):
        one_hundred()
    before = bytes_in_use()
    for _ in range(CALLS // 100):
        one_hundred()
    assert bytes_in_use() - before < CALLS
