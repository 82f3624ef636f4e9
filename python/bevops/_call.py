"""Sends a call to NumPy's or PyTorch's side of the binding."""

from typing import Any

from bevops._arrays import is_tensor
from bevops._native import operators


def call(name: str, *arguments: Any, out: Any = None) -> Any:
    """Takes an operator's inputs and then its attributes, in the order of its schema."""
    if not is_tensor(arguments[0]):
        return operators[name].run_numpy(arguments, out)
    # The first import registers the operators. torch.compile runs imports as it traces, so this
    # works there too.
    import bevops.torch.dispatch as dispatch

    return dispatch.call(name, arguments, out)
