"""Keywords that mmcv has renamed, and still takes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def also_named(
    **old_names: str,
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Each keyword is an argument of the decorated function, with its old name."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @wraps(function)
        def renaming(*given: Any, **keywords: Any) -> Result:
            for new, old in old_names.items():
                if old in keywords:
                    if new in keywords:
                        name = function.__qualname__.partition(".")[0]
                        raise TypeError(f"{name}: give {new} or {old}, got both")
                    keywords[new] = keywords.pop(old)
            return function(*given, **keywords)

        return renaming

    return decorate
