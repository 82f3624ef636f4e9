"""Keeps sizes and options live in a program that is being compiled, exported or traced.

A live number is one that the program works out each time it runs. The compiler and the exporter
hold a live integer as a `SymInt`, and the tracer holds it as a tensor.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bevops.schemas import operators, schema

_NUMBERS = {
    name: tuple(
        (i, entry.name, entry.type)
        for i, entry in enumerate(schema(name).attributes, len(schema(name).inputs))
        if entry.type != "str"
    )
    for name in operators()
}
_REALS = {
    name: tuple(i for i, _, kind in numbers if kind == "float")
    for name, numbers in _NUMBERS.items()
}
_TRACED_CASTS = {
    "bool": ("aten::Bool", torch.BoolType.get()),
    "int": ("aten::Int", torch.IntType.get()),
}


def _is_traced() -> bool:
    return not torch.compiler.is_compiling() and torch._C._is_tracing()


def is_under_way() -> bool:
    return torch.compiler.is_compiling() or torch._C._is_tracing()


def _is_array(value: Any) -> bool:
    """The compiler takes NumPy's arrays and scalars as inputs. Elsewhere they are constants."""
    if isinstance(value, np.ndarray):
        return torch.compiler.is_dynamo_compiling()
    return isinstance(value, Tensor)


def is_live(values: Any) -> bool:
    """Of a number, or of any in nested lists."""
    if isinstance(values, (list, tuple)):
        return True in [is_live(value) for value in values]
    return _is_array(values) or isinstance(values, torch.SymInt)


def stacked(values: Any, device: torch.device | str, dtype: torch.dtype | None = None) -> Tensor:
    """`torch.tensor`, which would freeze the live numbers among `values`."""
    if isinstance(values, (int, torch.SymInt)):
        return torch.full((), values, dtype=dtype or torch.long, device=device)
    if not is_live(values):
        plain = values.tolist() if isinstance(values, np.ndarray) else values
        return torch.tensor(plain, dtype=dtype, device=device)
    if isinstance(values, (list, tuple)):
        return torch.stack([stacked(value, device, dtype) for value in values])
    return _as_tensor(values).to(device=device, dtype=dtype)


def _as_tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else torch.as_tensor(value, device="cpu")


def _integer_in(tensor: Tensor) -> Any:
    return tensor if _is_traced() else tensor.item()


def size_in(tensor: Tensor) -> Any:
    """The size that a tensor holds, live if a program is being recorded."""
    size = _integer_in(tensor)
    if torch.compiler.is_compiling():
        torch._check(size >= 0)
    return size


def has_real_tensors(name: str, arguments: tuple[Any, ...]) -> bool:
    for i in _REALS[name]:  # noqa: SIM110 (most operators have none, and a generator costs time)
        if isinstance(arguments[i], Tensor):
            return True
    return False


def with_live_options(name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Options that came as arrays become live integers, or for the reals, all of them tensors."""
    live = list(arguments)
    for i, label, kind in _NUMBERS[name]:
        value = live[i] if i < len(live) else None
        if kind == "int[]" and isinstance(value, list):
            live[i] = [
                _option(name, label, "int", _as_tensor(each)) if _is_array(each) else each
                for each in value
            ]
        elif _is_array(value):
            live[i] = _option(name, label, kind, _as_tensor(value))
        elif isinstance(value, (np.ndarray, np.generic)) and not value.ndim:
            # After a graph break, the compiler may take over again before the operator is called.
            live[i] = value.item()
    if has_real_tensors(name, tuple(live)):
        for i in _REALS[name]:
            if not isinstance(live[i], Tensor):
                live[i] = torch.full((), live[i], dtype=torch.float64, device="cpu")
    return tuple(live)


def _option(name: str, label: str, kind: str, tensor: Tensor) -> Any:
    if tensor.ndim and tensor.numel() != 1:
        raise TypeError(f"{name}: {label} must be one number, got shape {list(tensor.shape)}")
    if kind == "float":
        return tensor.detach()
    if kind == "int":
        return _integer_in(tensor.long() if tensor.is_floating_point() else tensor)
    return tensor if _is_traced() else bool(tensor)


def run(operator: Any, arguments: tuple[Any, ...]) -> Any:
    return _run_traced(operator, arguments) if _is_traced() else operator(*arguments)


def _run_traced(operator: Any, arguments: tuple[Any, ...]) -> Any:
    """The tracer follows a tensor into an integer argument only for PyTorch's own operators."""
    tracer: Any = torch._C
    graph = tracer._get_tracing_state().graph()

    def scalar(value: Any, kind: str) -> Any:
        if not isinstance(value, Tensor):
            return graph.insertConstant(value)
        cast, result_type = _TRACED_CASTS[kind]
        node = graph.insertNode(graph.create(cast, [tracer._get_value_trace(value)]))
        return node.output().setType(result_type)

    casts, plain = {}, list(arguments)
    for i, (parameter, value) in enumerate(
        zip(operator._schema.arguments, arguments, strict=False)
    ):
        kind = str(parameter.type).removeprefix("Optional[").removesuffix("]")
        if isinstance(value, Tensor) and kind in _TRACED_CASTS:
            casts[i] = scalar(value, kind)
        elif isinstance(value, list) and is_live(value):
            items = [scalar(each, "int") for each in value]
            node = graph.insertNode(graph.create("prim::ListConstruct", items))
            casts[i] = node.output().setType(torch.ListType.ofInts())
            plain[i] = [int(each) for each in value]
    results = operator(*plain)
    for i, live in casts.items():
        graph.findAllNodes(operator._schema.name)[-1].replaceInput(i, live)
    return results
