"""Defines every operator with `torch.library`, from its C++ declaration."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from bevops import _native
from bevops._arrays import dtype_name
from bevops.schemas import Attribute, Schema, check_device, operators, schema
from bevops.torch import capture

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
# The inputs that autocast narrows, as it does a matrix product's. Sampling keeps its input's type,
# as in PyTorch, since images may hold depths or flow. Coordinates, boxes and points never narrow.
NARROWED_BY_AUTOCAST = {
    "geometric_kernel_attention": "value",
    "ms_deform_attn": "value",
    "deformable_aggregation": "features",
    "bev_pool": "features",
}


class _SymbolicSizes:
    """What C++ shape inference asks of sizes that may be symbolic.

    Its imports are late because they bring in SymPy, which takes seconds.
    """

    @staticmethod
    def must_equal(a: Any, b: Any) -> bool:
        from torch.fx.experimental.symbolic_shapes import expect_true

        return bool(expect_true(a == b))

    @staticmethod
    def is_one(size: Any) -> bool:
        from torch.fx.experimental.symbolic_shapes import statically_known_true

        return bool(statically_known_true(size == 1))

    @staticmethod
    def unknown() -> torch.SymInt:
        return torch.library.get_ctx().new_dynamic_size()


def _fake(declared: Schema, *arguments: Any) -> Any:
    tensors = arguments[: len(declared.inputs)]
    device = tensors[0].device
    for entry, tensor in zip(declared.inputs, tensors, strict=True):
        if tensor is not None:
            check_device(declared, entry, str(tensor.device), str(device))
    inferred = _native.operators[declared.name].infer(
        [None if t is None else (dtype_name(t.dtype), t.shape, t.stride()) for t in tensors],
        arguments[len(tensors) :],
        _SymbolicSizes,
    )
    outputs = tuple(
        torch.empty(
            shape,
            dtype=getattr(torch, dtype),
            device=device,
            memory_format=torch.channels_last if channels_last else torch.contiguous_format,
        )
        for dtype, shape, channels_last in inferred
    )
    return outputs if len(outputs) > 1 else outputs[0]


def _attribute_signature(attribute: Attribute) -> str:
    text = f"{attribute.type}{'?' * attribute.optional} {attribute.name}"
    return text if attribute.required else f"{text}={attribute.default!r}"


def _parameters(declared: Schema) -> str:
    inputs = [f"Tensor{'?' * entry.optional} {entry.name}" for entry in declared.inputs]
    return ", ".join([*inputs, *map(_attribute_signature, declared.attributes)])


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
        _fake(declared, *arguments[count:])

    outputs = ", ".join(f"Tensor(a{i}!) {entry.name}" for i, entry in enumerate(declared.outputs))
    signature = f"{declared.name}_into({outputs}, {_parameters(declared)}) -> ()"
    _define(declared, signature, kernel, fake, first_input=count)


def _is_broadcast(tensor: torch.Tensor) -> bool:
    """A symbolic stride is never 0, and comparing it would add a guard."""
    return any(isinstance(stride, int) and stride == 0 for stride in tensor.stride())


def _define_autocast(declared: Schema, narrowed: str, device: str) -> None:
    position = [entry.name for entry in declared.inputs].index(narrowed)
    operator = getattr(torch.ops.bevops, declared.name).default
    kind = device.lower()

    def kernel(*arguments: Any) -> Any:
        cast = list(arguments)
        features = cast[position]
        # CPU metadata can bring a call with CUDA data here.
        narrows = features.dtype == torch.float32 and features.device.type == kind
        dtype = torch.get_autocast_dtype(kind) if narrows else features.dtype
        # A narrow copy would hold every repeat, so then only the result is narrowed.
        if narrows and not _is_broadcast(features):
            cast[position] = features.to(dtype)
        with torch.autocast(kind, enabled=False):
            result = operator(*cast)
        return result if result.dtype == dtype else result.to(dtype)

    LIBRARY.impl(declared.name, kernel, f"Autocast{device}")


def _register(declared: Schema) -> None:
    results = ", ".join(f"Tensor {entry.name}" for entry in declared.outputs)
    _define(
        declared,
        f"{declared.name}({_parameters(declared)}) -> ({results})",
        _native.operators[declared.name].run_torch,
        partial(_fake, declared),
    )
    if declared.name in FILLING:
        _define_filling(declared)
    if declared.name in NARROWED_BY_AUTOCAST:
        for device in DEVICES:
            _define_autocast(declared, NARROWED_BY_AUTOCAST[declared.name], device)


for _name in operators():
    _register(schema(_name))
