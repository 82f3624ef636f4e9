"""Registers derivatives, and helps to write them."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeAlias

import torch
from torch import Tensor

from bevops.schemas import schema
from bevops.torch.dispatch import TRANSFORMABLE, call
from bevops.torch.registration import LIBRARY

# A formula takes the call's arguments by name, the names of the inputs that need a gradient, and
# the outputs' gradients. It returns gradients by name.
Gradients: TypeAlias = dict[str, Tensor]
Formula: TypeAlias = Callable[..., Gradients]


def derivative_of(name: str, *, reads_inputs: bool = True) -> Callable[[Formula], Formula]:
    """Registers a formula. Unless it `reads_inputs`, it sees only their shapes and types."""
    declared = schema(name)
    inputs = [entry.name for entry in declared.inputs]
    names = inputs + [entry.name for entry in declared.attributes]
    defaults = tuple(entry.default for entry in declared.attributes)
    operator = getattr(torch.ops.bevops, name).default

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        tensors, ctx.attributes = inputs[: len(declared.inputs)], inputs[len(declared.inputs) :]
        if reads_inputs:
            ctx.save_for_backward(*tensors)
        else:
            ctx.specs = [SimpleNamespace(shape=t.shape, dtype=t.dtype) for t in tensors]
        ctx.attributes += defaults[len(ctx.attributes) :]
        ctx.set_materialize_grads(False)

    def register(formula: Formula) -> Formula:
        def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
            values = (*(ctx.saved_tensors if reads_inputs else ctx.specs), *ctx.attributes)
            arguments = dict(zip(names, values, strict=True))
            needed = {key for key, need in zip(inputs, ctx.needs_input_grad, strict=False) if need}
            found = formula(arguments, needed, *grads) if any(g is not None for g in grads) else {}
            return tuple(found.get(key) if key in needed else None for key in names)

        torch.library.register_autograd(
            f"bevops::{name}", backward, setup_context=setup_context, lib=LIBRARY
        )
        methods: dict[str, Callable[..., Any]] = {
            "forward": lambda *arguments: operator(*arguments),
            "setup_context": setup_context,
            "backward": lambda ctx, *grads: backward(ctx, *grads)[: len(ctx.needs_input_grad)],
        }
        members = {key: staticmethod(method) for key, method in methods.items()}
        TRANSFORMABLE[name] = type(
            name, (torch.autograd.Function,), members | {"generate_vmap_rule": True}
        )
        return formula

    return register


def again(name: str, arguments: dict[str, Any], **changes: Any) -> Any:
    """Calls an operator with those of `arguments` that it takes, and `changes`."""
    declared = schema(name)
    given = {entry.name: entry.default for entry in declared.attributes} | arguments | changes
    names = [entry.name for entry in declared.inputs] + [
        entry.name for entry in declared.attributes
    ]
    return call(name, tuple(given[key] for key in names))


def gradients_of(
    name: str, flags: dict[str, str], arguments: dict[str, Any], wanted: set[str], **changes: Any
) -> Gradients:
    """The `wanted` gradients of an operator. `flags` names the attribute that asks for each."""
    if not wanted & flags.keys():
        return {}
    asked = {flag: key in wanted for key, flag in flags.items()}
    results = again(f"{name}_backward", arguments, **changes, **asked)
    return {key: result for key, result in zip(flags, results, strict=True) if key in wanted}


def total_of(parts: list[Gradients]) -> Gradients:
    total: Gradients = {}
    for part in parts:
        for key, gradient in part.items():
            total[key] = total[key] + gradient if key in total else gradient
    return total


def without_derivative(*names: str) -> None:
    """For operators whose results are indices, which autograd leaves alone."""
    for name in names:
        LIBRARY.impl(name, torch.library.fallthrough_kernel, "Autograd")
