"""What makes a kernel of a differentiable function."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor

from bevops.compat._errors import own_errors

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def kernel(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Autograd does not see into a kernel."""
    return own_errors()(torch.no_grad()(function))


def gradients(function: Callable[..., Tensor], grad: Tensor, *inputs: Tensor) -> tuple[Tensor, ...]:
    """Runs the function again, for the gradient of each input."""
    with torch.enable_grad():
        leaves = [each.detach().requires_grad_() for each in inputs]
        return torch.autograd.grad(function(*leaves), leaves, grad)
