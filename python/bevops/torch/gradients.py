"""The operators' derivatives. Each is made of bevops's own operators, so it has derivatives too."""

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


def _again(name: str, arguments: dict[str, Any], **changes: Any) -> Any:
    """Calls an operator with those of `arguments` that it takes, and `changes`."""
    declared = schema(name)
    given = {entry.name: entry.default for entry in declared.attributes} | arguments | changes
    names = [entry.name for entry in declared.inputs] + [
        entry.name for entry in declared.attributes
    ]
    return call(name, tuple(given[key] for key in names))


def _backward(
    name: str, flags: dict[str, str], arguments: dict[str, Any], wanted: set[str], **changes: Any
) -> Gradients:
    """The `wanted` gradients of an operator. `flags` names the attribute that asks for each."""
    if not wanted & flags.keys():
        return {}
    asked = {flag: key in wanted for key, flag in flags.items()}
    results = _again(f"{name}_backward", arguments, **changes, **asked)
    return {key: result for key, result in zip(flags, results, strict=True) if key in wanted}


def _total(parts: list[Gradients]) -> Gradients:
    total: Gradients = {}
    for part in parts:
        for key, gradient in part.items():
            total[key] = total[key] + gradient if key in total else gradient
    return total


_ATTENTION = "geometric_kernel_attention"
_ATTENTION_FLAGS = {"value": "value_grad", "attention_weights": "weights_grad"}


@derivative_of(_ATTENTION)
def _attention(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    return _backward(_ATTENTION, _ATTENTION_FLAGS, arguments, needed, grad=grad)


@derivative_of(f"{_ATTENTION}_backward")
def _attention_backward(
    arguments: dict[str, Any], needed: set[str], *directions: Tensor | None
) -> Gradients:
    # The operator is linear in each of the two, so a direction simply takes that one's place.
    parts = []
    for (key, flag), direction in zip(_ATTENTION_FLAGS.items(), directions, strict=True):
        if direction is None or not arguments[flag]:
            continue
        moved = arguments | {key: direction}
        parts.append(_backward(_ATTENTION, _ATTENTION_FLAGS, moved, needed - {key}))
        if "grad" in needed:
            parts.append({"grad": _again(_ATTENTION, moved)})
    return _total(parts)


_SAMPLING_FLAGS = {"input": "input_grad", "grid": "grid_grad"}


@derivative_of("grid_sample")
def _grid_sample(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    return _backward("grid_sample", _SAMPLING_FLAGS, arguments, needed, grad=grad)


@derivative_of("grid_sample_backward")
def _grid_sample_backward(
    arguments: dict[str, Any],
    needed: set[str],
    along_input: Tensor | None,
    along_grid: Tensor | None,
) -> Gradients:
    parts = []
    if along_input is not None and arguments["input_grad"]:
        moved = arguments | {"input": along_input}
        parts.append(_backward("grid_sample", _SAMPLING_FLAGS, moved, needed - {"input"}))
        if "grad" in needed:
            parts.append({"grad": _again("grid_sample", moved)})
    if along_grid is not None and arguments["grid_grad"]:
        # A step along the grid's x or y samples the image's derivative along that axis.
        for axis, order in enumerate(("derivative_x", "derivative_y")):
            step = along_grid[:, None, :, :, axis]
            moved = arguments | {order: arguments[order] + 1}
            scaled = arguments["grad"] * step
            parts.append(_backward("grid_sample", _SAMPLING_FLAGS, moved, needed, grad=scaled))
            if "grad" in needed:
                parts.append({"grad": _again("grid_sample", moved) * step})
    return _total(parts)


@derivative_of("la_preprocess", reads_inputs=False)
def _la_preprocess(arguments: dict[str, Any], needed: set[str], *grads: Tensor | None) -> Gradients:
    return {
        key: grad[:, :, : arguments[key].shape[1]].transpose(1, 2).to(arguments[key].dtype)
        for key, grad in zip(("query", "key", "value"), grads, strict=True)
        if grad is not None and key in needed
    }


@derivative_of("boxes_overlap_bev", reads_inputs=False)
def _boxes_overlap_bev(arguments: dict[str, Any], needed: set[str], grad: Tensor) -> Gradients:
    raise NotImplementedError("boxes_overlap_bev is not differentiable: detach the boxes")


# Their results are indices, which autograd leaves alone.
for _name in ("radius", "radius_padded"):
    LIBRARY.impl(_name, torch.library.fallthrough_kernel, "Autograd")
