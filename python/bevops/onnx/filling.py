"""ONNX has no node that writes to its inputs, so a call with `out=` is exported without it."""

from collections.abc import Callable
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.overrides import TorchFunctionMode

from bevops.torch.registration import FILLING, forms

# Each filling operator, as a packet and as its overload, with its own name and its twin's.
_TWINS = {
    function: (name, form)
    for name in FILLING
    for form in forms(name)
    for packet in [getattr(torch.ops.bevops, f"{form}_into")]
    for function in (packet, packet.default)
}


class FillByCopy(TorchFunctionMode):
    """Under it, `FORM_into` runs `FORM` and copies the results, which the exporter understands."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function in _TWINS:
            return _fill(*_TWINS[function], args, kwargs or {})
        return function(*args, **(kwargs or {}))


def _fill(name: str, form: str, positional: tuple[Any, ...], named: dict[str, Any]) -> None:
    parameters = getattr(torch.ops.bevops, f"{form}_into").default._schema.arguments
    rest = [named.get(each.name, each.default_value) for each in parameters[len(positional) :]]
    arguments, count = [*positional, *rest], sum(each.is_write for each in parameters)
    results = getattr(torch.ops.bevops, form).default(*arguments[count:])
    for out, result in zip(arguments[:count], results if count > 1 else [results], strict=True):
        _check_fit(name, out, result)
        out.copy_(result)


def _check_fit(name: str, out: torch.Tensor, result: torch.Tensor) -> None:
    """A copy would cast and broadcast where the kernel refuses."""
    if out.dtype != result.dtype:
        raise TypeError(f"{name}: out must be {result.dtype}, got {out.dtype}")
    sizes = zip(out.shape, result.shape, strict=False)
    if out.ndim != result.ndim or any(statically_known_true(a != b) for a, b in sizes):
        raise ValueError(f"{name}: out must have shape {list(result.shape)}, got {list(out.shape)}")
