"""Leaves a library the calls that it could answer before `install()`, and bevops cannot.

`torch.jit.script` cannot compile an adapter, and a plain `torch.onnx.export` knows no operator of
bevops. So both get the function that the adapter replaced.
"""

from collections import ChainMap
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from bevops.compat._exporters import is_plain_onnx_export
from bevops.compat._modules import modules_of

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_originals: dict[Callable[..., Any], Callable[..., Any]] = {}


def or_original(
    needs_it: Callable[[Any], bool] | None = None,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Marks a function whose original can be exported to ONNX.

    The original also gets any call with an argument that `needs_it`.
    """

    def decorate(adapter: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @wraps(adapter)
        def choose(*given: Any, **keywords: Any) -> Result:
            original: Callable[..., Result] | None = _originals.get(choose)
            if original is None:
                return adapter(*given, **keywords)
            if needs_it and any(needs_it(each) for each in (*given, *keywords.values())):
                return original(*given, **keywords)
            if not is_plain_onnx_export():
                return adapter(*given, **keywords)
            # The original may call its library's kernel, which is this adapter again.
            del _originals[choose]
            try:
                return original(*given, **keywords)
            finally:
                _originals[choose] = original

        return choose

    return decorate


def keep_original(adapter: Callable[..., Any], original: Callable[..., Any]) -> None:
    if original is not adapter:
        _originals[adapter] = original
        vars(adapter)["__prepare_scriptable__"] = lambda: original


def keep_originals(package: str, adapters: Mapping[str, Any]) -> None:
    """Takes the package's functions of the adapters' names. Call it before they are replaced."""
    library = ChainMap(*map(vars, modules_of(package)))
    for name, adapter in adapters.items():
        if not isinstance(adapter, type):
            keep_original(adapter, library.get(name, adapter))
