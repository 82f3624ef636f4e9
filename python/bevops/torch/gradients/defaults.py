"""What an operator gets from its schema, if it has no formula of its own."""

from typing import Any

import torch
from torch import Tensor

from bevops.schemas import schema
from bevops.torch.gradients.formula import Gradients, derivative_of, flags_of, gradients_of
from bevops.torch.registration import LIBRARY, forms


def register(name: str) -> None:
    if not any(entry.differentiable for entry in schema(name).inputs):
        for form in forms(name):
            LIBRARY.impl(form, torch.library.fallthrough_kernel, "Autograd")
    elif name.endswith("_backward"):
        _refuse_second_derivatives(name)
    else:
        _use_backward_operator(name)


def _use_backward_operator(name: str) -> None:
    flags_of(name)  # raises if there is none
    inputs = [entry.name for entry in schema(f"{name}_backward").inputs]
    incoming = inputs[: len(inputs) - len(schema(name).inputs)]

    @derivative_of(name)
    def first(arguments: dict[str, Any], needed: set[str], *grads: Tensor) -> Gradients:
        return gradients_of(name, arguments, needed, **dict(zip(incoming, grads, strict=False)))


def _refuse_second_derivatives(name: str) -> None:
    @derivative_of(name, reads=())
    def second(*_: Any) -> Gradients:
        forward = name.removesuffix("_backward")
        raise NotImplementedError(f"{forward}: second derivatives are not supported")
