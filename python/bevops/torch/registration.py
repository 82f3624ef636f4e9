"""Defines every operator with `torch.library`, from its C++ declaration."""

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from bevops import _native
from bevops.schemas import Schema, operators, schema
from bevops.torch import autocast, capture
from bevops.torch.inference import check_filling, outputs_without_data

LIBRARY = torch.library.Library("bevops", "DEF")
# PyTorch would free the operators in an exit handler, while other threads may still call them.
for _reference in weakref.getweakrefs(LIBRARY):
    if isinstance(_reference.__callback__, weakref.finalize):
        _reference.__callback__.atexit = False
DEVICES = ("CPU", "CUDA")
# An output may follow an input's memory format, so a compiler must not reorder strides.
TAGS = (torch.Tag.needs_fixed_stride_order, torch.Tag.pt2_compliant_tag)

# The operators whose results can have a fixed size. Each form of theirs has a twin, FORM_into,
# which takes the outputs first and fills them.
FILLING = tuple(name for name, op in _native.operators.items() if op.torch_signature(into=True))
# PyTorch has no symbolic float argument. So an operator with real options has a second form, which
# takes them as tensors and reads them when it runs.
BY_TENSORS = {
    name: f"{name}_by_tensors"
    for name, op in _native.operators.items()
    if op.torch_signature(by_tensors=True)
}


def _define(
    declared: Schema,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    *,
    by_tensors: bool = False,
    into: bool = False,
) -> None:
    signature = _native.operators[declared.name].torch_signature(by_tensors=by_tensors, into=into)
    first_input = len(declared.outputs) if into else 0
    name = LIBRARY.define(signature, tags=TAGS)
    LIBRARY.impl(name, kernel, "CPU")
    LIBRARY.impl(name, capture.guarded(declared, kernel, first_input), "CUDA")
    torch.library.register_fake(f"bevops::{name}", fake, lib=LIBRARY)


def _define_filling(declared: Schema, form: str, read: Callable[..., tuple[Any, ...]]) -> None:
    count, run = len(declared.outputs), _native.operators[declared.name].run_torch_into

    def kernel(*arguments: Any) -> None:
        run(read(arguments[count:]), arguments[:count])
        for tensor in arguments[:count]:
            torch.autograd.graph.increment_version(tensor)

    fake = partial(check_filling, declared)
    _define(declared, kernel, fake, by_tensors=form != declared.name, into=True)
    _refuse_gradients(declared, f"{form}_into")


def _refuse_gradients(declared: Schema, form: str) -> None:
    operator = getattr(torch.ops.bevops, form).default
    # Indices and masks have no gradient to lose.
    has_gradient = any(entry.differentiable for entry in declared.inputs)

    def kernel(*arguments: Any) -> None:
        wanted = has_gradient and torch.is_grad_enabled()
        if wanted and any(getattr(each, "requires_grad", False) for each in arguments):
            raise ValueError(
                f"{declared.name}: out is not differentiable, got a tensor that requires grad"
            )
        with torch._C._AutoDispatchBelowAutograd():
            operator(*arguments)

    LIBRARY.impl(form, kernel, "Autograd")


def _define_by_tensors(declared: Schema) -> None:
    form = BY_TENSORS[declared.name]
    defaults = {
        i: entry.default
        for i, entry in enumerate(declared.attributes, len(declared.inputs))
        if entry.type == "float"
    }

    def with_defaults(arguments: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(defaults.get(i) if each is None else each for i, each in enumerate(arguments))

    def kernel(*arguments: Any) -> Any:
        return _native.operators[declared.name].run_torch(*with_defaults(arguments))

    _define(declared, kernel, partial(outputs_without_data, declared), by_tensors=True)
    if declared.name in FILLING:
        _define_filling(declared, form, with_defaults)


def _register(declared: Schema) -> None:
    _define(
        declared,
        _native.operators[declared.name].run_torch,
        partial(outputs_without_data, declared),
    )
    if declared.name in BY_TENSORS:
        _define_by_tensors(declared)
    if declared.name in FILLING:
        _define_filling(declared, declared.name, tuple)
    if any(entry.narrowed for entry in declared.inputs):
        for device in DEVICES:
            key, kind = f"Autocast{device}", device.lower()
            LIBRARY.impl(declared.name, autocast.returning(declared, kind), key)
            if declared.name in FILLING:
                LIBRARY.impl(f"{declared.name}_into", autocast.filling(declared, kind), key)


def forms(name: str) -> list[str]:
    """The names in `torch.ops.bevops` that return an operator's results."""
    return [name, BY_TENSORS[name]] if name in BY_TENSORS else [name]


for _name in operators():
    _register(schema(_name))
