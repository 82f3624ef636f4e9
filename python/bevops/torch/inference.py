"""The operators' outputs on tensors with no data, whose sizes and options may be symbolic.

Imports of `symbolic_shapes` are late because they bring in SymPy, which takes seconds.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from bevops import _native
from bevops._arrays import dtype_name
from bevops.schemas import Attribute, Schema, check_device

_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


class _SymbolicSizes:
    """What C++ shape inference asks of sizes that may be symbolic."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options

    def attribute(self, name: str, index: int | None, plain: int) -> Any:
        given = self._options.get(name, plain)
        return given[index] if index is not None and isinstance(given, (list, tuple)) else given

    @staticmethod
    def must_not_be_negative(size: Any) -> bool:
        from torch.fx.experimental.symbolic_shapes import expect_true

        return bool(expect_true(size >= 0))

    @staticmethod
    def must_equal(a: Any, b: Any) -> bool:
        from torch.fx.experimental.symbolic_shapes import expect_true

        return bool(expect_true(a == b))

    @staticmethod
    def is_one(size: Any) -> bool:
        from torch.fx.experimental.symbolic_shapes import statically_known_true

        return bool(statically_known_true(size == 1))

    def unknown(self) -> torch.SymInt:
        return torch.library.get_ctx().new_dynamic_size()


def keep_inside(size: Any) -> None:
    """For a data-dependent size that a backward pass makes and does not return.

    The compiler takes the backward pass of `torch.func.grad` as one step, and would look for the
    size among that step's results.
    """
    if isinstance(size, torch.SymInt):
        node: Any = size.node
        pending = node.shape_env.pending_fresh_unbacked_symbols
        if node.expr in pending:
            pending.remove(node.expr)


def _plain(attribute: Attribute, value: Any) -> Any:
    """C++ checks plain numbers, so a symbol gives its example's value, or else a legal one."""
    if isinstance(value, list):
        return [_plain(attribute, number) for number in value]
    legal = max(attribute.minimum, 0)
    if isinstance(value, torch.SymInt):
        if value.node.hint is not None:
            return value.node.hint
        if attribute.minimum >= 0:
            torch._check(value >= int(legal))
        return int(legal)
    if attribute.type == "float" and (value is None or isinstance(value, torch.Tensor)):
        return legal
    return value


class _FixedSizes(_SymbolicSizes):
    def __init__(self, name: str, options: dict[str, Any]) -> None:
        super().__init__(options)
        self._name = name

    def unknown(self) -> torch.SymInt:
        raise ValueError(
            f"{self._name}: out needs results of a fixed size, got options with which their size "
            "depends on the data"
        )


def _infer(
    declared: Schema, arguments: tuple[Any, ...], sizes: Callable[[dict[str, Any]], _SymbolicSizes]
) -> list[tuple[str, list[Any], bool]]:
    tensors = arguments[: len(declared.inputs)]
    options = list(zip(declared.attributes, arguments[len(tensors) :], strict=False))
    device = tensors[0].device
    for entry, tensor in zip(declared.inputs, tensors, strict=True):
        if tensor is not None:
            check_device(declared, entry, str(tensor.device), str(device))
    return _native.operators[declared.name].infer(
        [None if t is None else (dtype_name(t.dtype), t.shape, t.stride()) for t in tensors],
        tuple(_plain(attribute, value) for attribute, value in options),
        sizes({attribute.name: value for attribute, value in options}),
    )


def check_filling(declared: Schema, *arguments: Any) -> None:
    """The shapes of `out` are left to the kernel, so that they add no guards to a program."""
    count = len(declared.outputs)
    _infer(declared, arguments[count:], partial(_FixedSizes, declared.name))
    device = arguments[count].device
    for tensor in arguments[:count]:
        if tensor.device != device:
            raise ValueError(f"{declared.name}: out must be on {device}, got {tensor.device}")


def outputs_without_data(declared: Schema, *arguments: Any) -> Any:
    inferred = _infer(declared, arguments, _SymbolicSizes)
    outputs = tuple(
        torch.empty(
            shape,
            dtype=getattr(torch, dtype),
            device=arguments[0].device,
            memory_format=_CHANNELS_LAST[len(shape)] if channels_last else torch.contiguous_format,
        )
        for dtype, shape, channels_last in inferred
    )
    return outputs if len(outputs) > 1 else outputs[0]
