"""Defines every operator with `torch.library`, from its C++ declaration."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from bevops import _native
from bevops.schemas import Attribute, Schema, operators, schema
from bevops.torch import capture
from bevops.torch.inference import outputs_without_data

LIBRARY = torch.library.Library("bevops", "DEF")
# PyTorch would free the operators in an exit handler, while other threads may still call them.
for _reference in weakref.getweakrefs(LIBRARY):
    if isinstance(_reference.__callback__, weakref.finalize):
        _reference.__callback__.atexit = False
DEVICES = ("CPU", "CUDA")
# An output may follow an input's memory format, so a compiler must not reorder strides.
TAGS = (torch.Tag.needs_fixed_stride_order, torch.Tag.pt2_compliant_tag)

# The operators that also have an `out` form.
FILLING = ("la_preprocess",)
# PyTorch has no symbolic float argument. So an operator with real options has a second form, which
# takes them as tensors and reads them when it runs.
BY_TENSORS = {
    name: f"{name}_by_tensors"
    for name in operators()
    if any(entry.type == "float" for entry in schema(name).attributes)
}


def _attribute_signature(attribute: Attribute, by_tensors: bool) -> str:
    if by_tensors and attribute.type == "float":
        name = attribute.name
        return f"Tensor {name}" if attribute.required else f"Tensor? {name}=None"
    kind = attribute.type.replace("int", "SymInt")
    text = f"{kind}{'?' * attribute.optional} {attribute.name}"
    return text if attribute.required else f"{text}={attribute.default!r}"


def _parameters(declared: Schema, by_tensors: bool = False) -> str:
    inputs = [f"Tensor{'?' * entry.optional} {entry.name}" for entry in declared.inputs]
    attributes = [_attribute_signature(entry, by_tensors) for entry in declared.attributes]
    return ", ".join(inputs + attributes)


def _results(declared: Schema) -> str:
    return ", ".join(f"Tensor {entry.name}" for entry in declared.outputs)


def _define(
    declared: Schema,
    signature: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    first_input: int = 0,
) -> None:
    name = LIBRARY.define(signature, tags=TAGS)
    LIBRARY.impl(name, kernel, "CPU")
    LIBRARY.impl(name, capture.guarded(declared, kernel, first_input), "CUDA")
    torch.library.register_fake(f"bevops::{name}", fake, lib=LIBRARY)


def _define_filling(declared: Schema) -> None:
    count = len(declared.outputs)

    def kernel(*arguments: Any) -> None:
        _native.operators[declared.name].run_torch_into(arguments[count:], arguments[:count])
        for tensor in arguments[:count]:
            torch.autograd.graph.increment_version(tensor)

    def fake(*arguments: Any) -> None:
        outputs_without_data(declared, *arguments[count:])

    outputs = ", ".join(f"Tensor(a{i}!) {entry.name}" for i, entry in enumerate(declared.outputs))
    signature = f"{declared.name}_into({outputs}, {_parameters(declared)}) -> ()"
    _define(declared, signature, kernel, fake, first_input=count)


def _define_by_tensors(declared: Schema) -> None:
    defaults = {
        i: entry.default
        for i, entry in enumerate(declared.attributes, len(declared.inputs))
        if entry.type == "float"
    }

    def kernel(*arguments: Any) -> Any:
        filled = (defaults.get(i) if value is None else value for i, value in enumerate(arguments))
        return _native.operators[declared.name].run_torch(*filled)

    parameters = _parameters(declared, by_tensors=True)
    signature = f"{BY_TENSORS[declared.name]}({parameters}) -> ({_results(declared)})"
    _define(declared, signature, kernel, partial(outputs_without_data, declared))


def _is_broadcast(tensor: torch.Tensor) -> bool:
    """A symbolic stride is never 0, and comparing it would add a guard."""
    return any(isinstance(stride, int) and stride == 0 for stride in tensor.stride())


def _define_autocast(declared: Schema, device: str) -> None:
    positions = [i for i, entry in enumerate(declared.inputs) if entry.narrowed]
    operator = getattr(torch.ops.bevops, declared.name).default
    kind = device.lower()

    def kernel(*arguments: Any) -> Any:
        cast = list(arguments)
        # CPU metadata can bring a call with CUDA data here.
        narrowed = [
            i
            for i in positions
            if cast[i] is not None and (cast[i].dtype, cast[i].device.type) == (torch.float32, kind)
        ]
        first = positions[0]
        dtype = torch.get_autocast_dtype(kind) if first in narrowed else cast[first].dtype
        for i in narrowed:
            # A narrow copy would hold every repeat, so then only the result is narrowed.
            if not _is_broadcast(cast[i]):
                cast[i] = cast[i].to(dtype)
        with torch.autocast(kind, enabled=False):
            result = operator(*cast)
        return result if result.dtype == dtype else result.to(dtype)

    LIBRARY.impl(declared.name, kernel, f"Autocast{device}")


def _register(declared: Schema) -> None:
    _define(
        declared,
        f"{declared.name}({_parameters(declared)}) -> ({_results(declared)})",
        _native.operators[declared.name].run_torch,
        partial(outputs_without_data, declared),
    )
    if declared.name in BY_TENSORS:
        _define_by_tensors(declared)
    if declared.name in FILLING:
        _define_filling(declared)
    if any(entry.narrowed for entry in declared.inputs):
        for device in DEVICES:
            _define_autocast(declared, device)


def forms(name: str) -> list[str]:
    """The names in `torch.ops.bevops` that return an operator's results."""
    return [name, BY_TENSORS[name]] if name in BY_TENSORS else [name]


for _name in operators():
    _register(schema(_name))
