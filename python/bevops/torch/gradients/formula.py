"""Registers derivatives, and helps to write them."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from types import SimpleNamespace
from typing import Any, TypeAlias

import torch
from torch import Tensor

from bevops.schemas import schema
from bevops.torch.dispatch import TRANSFORMABLE, call, call_recorded
from bevops.torch.recording import has_real_tensors
from bevops.torch.registration import LIBRARY, forms

# A formula takes the call's arguments by name, the names of the inputs that need a gradient, and
# the outputs' gradients. It returns gradients by name.
Gradients: TypeAlias = dict[str, Tensor]
Formula: TypeAlias = Callable[..., Gradients]
# Names, or what gives them from the call's arguments.
Reads: TypeAlias = Sequence[str] | Callable[[dict[str, Any]], Sequence[str]]


@cache
def _parameters(name: str) -> dict[str, Any]:
    """An operator's inputs and attributes in order, with their defaults."""
    declared = schema(name)
    inputs = dict.fromkeys(entry.name for entry in declared.inputs)
    return inputs | {entry.name: entry.default for entry in declared.attributes}


def derivative_of(name: str, *, reads: Reads | None = None) -> Callable[[Formula], Formula]:
    """Registers a formula. It `reads` the named inputs and outputs, by default every input.

    Only those are kept alive. Of any other input it sees the shape, type and strides.
    """
    declared, parameters = schema(name), _parameters(name)
    input_names = [entry.name for entry in declared.inputs]
    output_names = [entry.name for entry in declared.outputs]
    listed = input_names if reads is None else reads

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        given = parameters | dict(zip(parameters, inputs, strict=False))
        outputs = output if len(output_names) > 1 else (output,)
        tensors = dict(zip(output_names, outputs, strict=True)) | given
        ctx.saved_names = saved = listed(given) if callable(listed) else listed
        ctx.save_for_backward(*(tensors[key] for key in saved))
        ctx.unsaved = {entry.name: given[entry.name] for entry in declared.attributes} | {
            key: SimpleNamespace(
                shape=given[key].shape, dtype=given[key].dtype, strides=given[key].stride()
            )
            for key in input_names
            if key not in saved
        }
        ctx.set_materialize_grads(False)

    def register(formula: Formula) -> Formula:
        def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
            arguments = dict(zip(ctx.saved_names, ctx.saved_tensors, strict=True)) | ctx.unsaved
            needed = set(compress(input_names, ctx.needs_input_grad))
            found = formula(arguments, needed, *grads) if any(g is not None for g in grads) else {}
            return tuple(found.get(key) if key in needed else None for key in parameters)

        for form in forms(name):
            torch.library.register_autograd(
                f"bevops::{form}", backward, setup_context=setup_context, lib=LIBRARY
            )
            TRANSFORMABLE[form] = _transformable(form, setup_context, backward)
        return formula

    return register


def _transformable(
    form: str, setup_context: Callable[..., None], backward: Callable[..., Any]
) -> type[torch.autograd.Function]:
    operator = getattr(torch.ops.bevops, form).default

    def setup(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        setup_context(ctx, inputs, output)
        # vmap wraps the context, and in older releases it cannot batch an absent gradient.
        ctx.set_materialize_grads(not isinstance(ctx, torch.autograd.function.FunctionCtx))

    methods: dict[str, Callable[..., Any]] = {
        "forward": lambda *arguments: operator(*arguments),
        "setup_context": setup,
        "backward": lambda ctx, *grads: backward(ctx, *grads)[: len(ctx.needs_input_grad)],
    }
    members = {key: staticmethod(method) for key, method in methods.items()}
    return type(form, (torch.autograd.Function,), members | {"generate_vmap_rule": True})


def again(name: str, arguments: dict[str, Any], **changes: Any) -> Any:
    """Calls an operator with those of `arguments` that it takes, and `changes`."""
    given = arguments | changes
    values = tuple(given.get(key, default) for key, default in _parameters(name).items())
    # Older releases do not say that they are compiling while they record a backward pass.
    return call_recorded(name, values) if has_real_tensors(name, values) else call(name, values)


@cache
def flags_of(name: str) -> dict[str, str]:
    """For each input that has a gradient, the backward operator's flag that asks for it."""
    return {entry.gradient_of: entry.wanted_by for entry in schema(f"{name}_backward").outputs}


def gradients_of(
    name: str, arguments: dict[str, Any], wanted: set[str], **changes: Any
) -> Gradients:
    """The `wanted` gradients of an operator, from its backward operator."""
    flags = flags_of(name)
    if not wanted & flags.keys():
        return {}
    asked = {flag: key in wanted for key, flag in flags.items()}
    results = again(f"{name}_backward", arguments, **changes, **asked)
    results = results if len(flags) > 1 else (results,)
    return {key: result for key, result in zip(flags, results, strict=True) if key in wanted}


def total_of(parts: list[Gradients]) -> Gradients:
    total: Gradients = {}
    for part in parts:
        for key, gradient in part.items():
            total[key] = total[key] + gradient if key in total else gradient
    return total


def along_linear_input(
    name: str, arguments: dict[str, Any], needed: set[str], key: str, direction: Tensor
) -> Gradients:
    """Second derivatives. The operator is linear in `key`, so the direction takes its place."""
    moved = arguments | {key: direction}
    found = gradients_of(name, moved, needed - {key})
    return found | {"grad": again(name, moved)} if "grad" in needed else found


def linear_in_each(name: str) -> None:
    """Gives second derivatives to a product of inputs."""

    @derivative_of(f"{name}_backward")
    def second(
        arguments: dict[str, Any], needed: set[str], *directions: Tensor | None
    ) -> Gradients:
        parts = []
        for (key, flag), direction in zip(flags_of(name).items(), directions, strict=True):
            if direction is not None and arguments[flag]:
                parts.append(along_linear_input(name, arguments, needed, key, direction))
        return total_of(parts)
