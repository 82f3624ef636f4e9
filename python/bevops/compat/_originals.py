"""Leaves a library the calls that it could answer before `install()`, and bevops cannot.

`torch.jit.script` cannot compile an adapter, and a plain `torch.onnx.export` knows no operator of
bevops. So both get the function that the adapter replaced.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from traceback import walk_stack
from typing import Any, ParamSpec, TypeVar

from bevops.torch import recording

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_originals: dict[Callable[..., Any], Callable[..., Any]] = {}


def _has_plain_exporter_among_callers() -> bool:
    """`is_in_onnx_export()` misses `dynamo=True` on PyTorch 2.5, and is False under the compiler."""
    callers = {frame.f_globals.get("__package__") for frame, _ in walk_stack(None)}
    return "torch.onnx" in callers and "bevops.onnx" not in callers


# The compiler then runs it, and does not trace it. Its own decorator takes seconds to import.
vars(_has_plain_exporter_among_callers)["_dynamo_marked_constant"] = True


def is_plain_onnx_export() -> bool:
    return recording.is_under_way() and _has_plain_exporter_among_callers()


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


def keep_originals(adapters: Mapping[str, Any], library: Mapping[str, Any]) -> None:
    """Takes the library's functions of the adapters' names. Call it before they are replaced."""
    for name, adapter in adapters.items():
        original = library.get(name, adapter)
        if original is not adapter and not isinstance(adapter, type):
            _originals[adapter] = original
            vars(adapter)["__prepare_scriptable__"] = lambda original=original: original
