"""What a call gave, and how two such answers differ."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# As a share of the largest expected value. Other types must be equal.
TOLERANCE = {"float64": 1e-10, "float32": 3e-5, "float16": 1e-3, "bfloat16": 8e-3}


class Result(NamedTuple):
    name: str
    dtype: str
    values: NDArray[Any]  # widened if NumPy lacks the type


def as_tuple(returned: Any) -> tuple[Any, ...]:
    """A call's arrays. A shape that comes with them is left out."""
    given = returned if isinstance(returned, tuple) else (returned,)
    return tuple([each for each in given if not isinstance(each, tuple)])


def differences(actual: list[Result], expected: list[Result], exact: bool = False) -> list[str]:
    found = (_difference(a, e, exact) for a, e in zip(actual, expected, strict=True))
    return [text for text in found if text]


def _difference(actual: Result, expected: Result, exact: bool) -> str | None:
    given, wanted = (f"{each.dtype} {list(each.values.shape)}" for each in (actual, expected))
    if given != wanted:
        return f"{actual.name} is {given}, not {wanted}"
    wrong = actual.values != expected.values
    if actual.dtype in TOLERANCE and not exact and wrong.any():
        a, e = actual.values.astype(np.float64), expected.values.astype(np.float64)
        scale = np.abs(e).max(initial=1.0, where=np.isfinite(e))
        wrong = ~np.isclose(a, e, rtol=0, atol=TOLERANCE[actual.dtype] * scale)
    if not wrong.any():
        return None
    first = np.unravel_index(wrong.argmax(), wrong.shape)
    return (
        f"{actual.name} differs in {wrong.sum()} of {wrong.size} places; "
        f"{list(map(int, first))} is {actual.values[first]}, not {expected.values[first]}"
    )
