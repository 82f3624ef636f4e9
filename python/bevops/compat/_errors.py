"""Errors in the words of the call that the user wrote."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from bevops._arrays import is_tensor

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_ERRORS = AttributeError, MemoryError, NotImplementedError, TypeError, ValueError
# "operator: what was expected, got what came"
_REFUSAL = re.compile(r"[\w.]+: (.*?)(, got .*)?", re.DOTALL)
# "shape" is also an argument's name.
_WORD = re.compile(r"have shape|\w+")


def reword(error: Exception, name: str, arguments: Mapping[str, str]) -> None:
    if refusal := _REFUSAL.fullmatch(str(error)):
        expected = _WORD.sub(lambda word: arguments.get(word[0], word[0]), refusal[1])
        error.args = (f"{name}: {expected}{refusal[2] or ''}",)


def _require_tensors(name: str, signature: inspect.Signature, given: Mapping[str, Any]) -> None:
    for argument, parameter in signature.parameters.items():
        wanted, value = inspect.formatannotation(parameter.annotation), given.get(argument)
        is_needed = wanted == "torch.Tensor" or (
            wanted == "torch.Tensor | None" and value is not None
        )
        if is_needed and argument in given and not is_tensor(value):
            kind = type(value).__name__
            raise TypeError(f"{name}: {argument} must be a tensor, got {kind}") from None


def own_errors(
    **arguments: str,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Gives errors the decorated function's name, or a method's class's.

    Each keyword is an argument of an operator that it runs, with its own name for that argument.
    """

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        name = function.__qualname__.partition(".")[0]

        @wraps(function)
        def adapter(*given: Any, **keywords: Any) -> Result:
            try:
                return function(*given, **keywords)
            except _ERRORS as error:
                signature = inspect.signature(function)
                by_name = dict(zip(signature.parameters, given, strict=False)) | keywords
                _require_tensors(name, signature, by_name)
                reword(error, name, arguments)
                raise

        return adapter

    return decorate
