"""Sends a call to NumPy's, PyTorch's or DLPack's side of the binding."""

from typing import Any

from bevops import _dlpack
from bevops._arrays import is_dlpack, is_tensor
from bevops._native import operators
from bevops.schemas import schema

_OUTPUT_COUNTS = {name: len(schema(name).outputs) for name in operators}


def call(name: str, *arguments: Any, out: Any = None) -> Any:
    """Takes an operator's inputs and then its attributes, in the order of its schema.

    `out` is an array, or a tuple with one for each output. An output that a flag switches off may
    have None.
    """
    if out is None:
        return _run(name, arguments, None)
    arrays = as_outputs(name, out, _OUTPUT_COUNTS[name])
    _run(name, arguments, arrays)
    return arrays if len(arrays) > 1 else arrays[0]


def as_outputs(name: str, out: Any, count: int) -> tuple[Any, ...]:
    arrays = tuple(out) if isinstance(out, (tuple, list)) else (out,)
    if len(arrays) != count:
        expected = "an array" if count == 1 else f"a tuple of {count} arrays"
        length = f" of {len(out)}" if isinstance(out, (tuple, list)) else ""
        raise TypeError(f"{name}: out must be {expected}, got {type(out).__name__}{length}")
    return arrays


def _run(name: str, arguments: tuple[Any, ...], out: tuple[Any, ...] | None) -> Any:
    if is_tensor(arguments[0]):
        # The first import registers the operators. torch.compile runs imports as it traces, so
        # this works there too.
        import bevops.torch.dispatch as dispatch

        return dispatch.call(name, arguments, out)
    if is_dlpack(arguments[0]):
        return _dlpack.call(name, arguments, out)
    return operators[name].run_numpy(arguments, out)
