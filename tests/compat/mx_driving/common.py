import torch
from bevops.compat import mx_driving

from tests.support.arrays import assert_close


class OnDevice:
    """mx_driving's functions, for CPU tensors."""

    def __init__(self, device):
        self._device = device

    def __getattr__(self, name):
        return lambda *arguments: getattr(mx_driving, name)(
            *(each.to(self._device) if torch.is_tensor(each) else each for each in arguments)
        )


def assert_as_plain(actual, expected, *leaves):
    assert actual.dtype == expected.dtype
    assert_close(actual, expected)
    if leaves:
        grad = torch.randn_like(expected)
        wanted = torch.autograd.grad(expected, leaves, grad, retain_graph=True)
        for a, e in zip(torch.autograd.grad(actual.cpu(), leaves, grad), wanted, strict=True):
            assert_close(a, e)
