"""Calls an operator through PyTorch's dispatcher. torch.compile traces this module."""

from typing import Any

import numpy as np
import torch
from torch._C import _is_tracing
from torch.autograd import forward_ad

from bevops import _native
from bevops.schemas import operators, schema
from bevops.torch import capture, recording
from bevops.torch.registration import BY_TENSORS, FILLING, forms

_OPERATORS = {
    form: getattr(torch.ops.bevops, form).default for name in operators() for form in forms(name)
}
_FILLING = {
    form: getattr(torch.ops.bevops, f"{form}_into").default
    for name in FILLING
    for form in forms(name)
}
_OPTIONAL_OUTPUTS = {name: [entry.optional for entry in schema(name).outputs] for name in FILLING}
_METADATA = {
    name: tuple((i, entry.name) for i, entry in enumerate(schema(name).inputs) if entry.metadata)
    for name in operators()
}
# torch.func cannot use a derivative that torch.library holds, so each is kept here too.
TRANSFORMABLE: dict[str, type[torch.autograd.Function]] = {}


def call(name: str, arguments: tuple[Any, ...], out: Any = None) -> Any:
    """Returns the results, or fills `out`, which has an entry for each of them."""
    # `recording.is_under_way`, without the cost of calling it.
    if torch.compiler.is_compiling() or _is_tracing():
        return call_recorded(name, arguments, out)
    for i, label in _METADATA[name]:
        given = arguments[i]
        if given is not None and not isinstance(given, torch.Tensor):
            arguments = (*arguments[:i], _from_list(name, label, given), *arguments[i + 1 :])
    if forward_ad._current_level >= 0:
        _refuse_tangents(name, arguments)
    if torch._C._are_functorch_transforms_active() and name in TRANSFORMABLE and out is None:
        return TRANSFORMABLE[name].apply(*arguments)
    if out is None:
        operator, given = _OPERATORS[name], arguments
    else:
        operator, given = _FILLING[name], _with_outputs(name, arguments, out)
    try:
        if _may_need_autograd(given):
            return operator(*given)
        # As the autograd kernel would, without the cost of entering it.
        with torch._C._AutoDispatchBelowAutograd():
            return operator(*given)
    except RuntimeError:
        # The dispatcher turns away arguments of the wrong type before bevops can say why.
        _check_types(name, arguments)
        raise


def call_recorded(name: str, arguments: tuple[Any, ...], out: Any = None) -> Any:
    """`call` for a program that will run again, on tensors of other sizes and values."""
    for i, label in _METADATA[name]:
        if arguments[i] is not None:
            tensor = _for_recorded_program(name, label, arguments[i], arguments[0].device)
            arguments = (*arguments[:i], tensor, *arguments[i + 1 :])
    arguments = recording.with_live_options(name, arguments)
    form = BY_TENSORS[name] if recording.has_real_tensors(name, arguments) else name
    if forward_ad._current_level >= 0:
        _refuse_tangents(name, arguments)
    if torch._C._are_functorch_transforms_active() and form in TRANSFORMABLE and out is None:
        # Late, since it brings in the compiler, which takes seconds.
        import bevops.torch.transforms as transforms

        return transforms.apply(form, *arguments)
    try:
        if out is not None:
            return recording.run(_FILLING[form], _with_outputs(name, arguments, out))
        return recording.run(_OPERATORS[form], arguments)
    except RuntimeError:
        _check_types(name, arguments)
        raise


def _may_need_autograd(arguments: tuple[Any, ...]) -> bool:
    if torch.overrides.has_torch_function(arguments):
        return True
    return torch.is_grad_enabled() and any(
        getattr(argument, "requires_grad", False) for argument in arguments
    )


def _for_recorded_program(name: str, label: str, given: Any, device: torch.device) -> torch.Tensor:
    """A compiled one may be replayed as a CUDA graph, which reads only device memory afresh."""
    on_gpu = device.type == "cuda" and torch.compiler.is_compiling()
    if isinstance(given, torch.Tensor):
        # A copy that did not wait could read pinned memory after its owner had changed it.
        return given.to(device) if on_gpu and given.device.type == "cpu" else given
    return _as_indices(name, label, given, device if on_gpu else "cpu", recorded=True)


def _from_list(name: str, label: str, values: Any) -> torch.Tensor:
    if capture.is_under_way():
        return capture.constant(lambda: _as_indices(name, label, values, "cpu"))
    return _as_indices(name, label, values, "cpu")


def _as_indices(
    name: str, label: str, values: Any, device: torch.device | str, recorded: bool = False
) -> torch.Tensor:
    try:
        if recorded:
            tensor = recording.stacked(values, device)
        else:
            plain = values.tolist() if isinstance(values, np.ndarray) else values
            tensor = torch.tensor(plain, device=device)
    except (TypeError, ValueError, RuntimeError):
        raise ValueError(
            f"{name}: {label} must be an array or an even list of integers, got {values!r}"
        ) from None
    # An empty list would be float32.
    return tensor if tensor.numel() else tensor.long()


def _refuse_tangents(name: str, arguments: tuple[Any, ...]) -> None:
    """PyTorch would drop them, and so report a derivative of zero."""
    tensors = [argument for argument in arguments if isinstance(argument, torch.Tensor)]
    if any(forward_ad.unpack_dual(tensor).tangent is not None for tensor in tensors):
        raise NotImplementedError(f"{name}: forward-mode differentiation is not supported")


def _with_outputs(name: str, arguments: tuple[Any, ...], out: tuple[Any, ...]) -> tuple[Any, ...]:
    """A filling operator's arguments. A result that is switched off takes an empty tensor."""
    tensors = []
    for i, tensor in enumerate(out):
        if tensor is None and _OPTIONAL_OUTPUTS[name][i]:
            tensors.append(arguments[0].new_empty(0))
        elif isinstance(tensor, torch.Tensor) and tensor.layout == torch.strided:
            tensors.append(tensor)
        else:
            given = getattr(tensor, "layout", type(tensor).__name__)
            raise TypeError(f"{name}: out must be a dense tensor like the inputs, got {given}")
    return *tensors, *arguments


def _check_types(name: str, arguments: tuple[Any, ...]) -> None:
    inputs = schema(name).inputs
    for entry, argument in zip(inputs, arguments, strict=False):
        if argument is None and entry.optional:
            continue
        if not isinstance(argument, torch.Tensor) or argument.layout != torch.strided:
            given = getattr(argument, "layout", type(argument).__name__)
            raise TypeError(f"{name}: {entry.name} must be a dense tensor, got {given}") from None
    _native.operators[name].check_attributes(arguments[len(inputs) :])
