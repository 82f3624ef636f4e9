"""Times an operator's call, and checks it against a plain version."""

import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Step:
    operator: str
    work: str
    seconds: float
    reference_seconds: float
    agrees: bool


def _agree(actual: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(actual, tuple):
        return all(_agree(a, e, tolerance) for a, e in zip(actual, expected, strict=True))
    return actual.shape == expected.shape and np.allclose(actual, expected, rtol=0, atol=tolerance)


class Steps(list[Step]):
    def run(
        self, call: partial[Any], plain: Callable[..., Any], work: str, tolerance: float = 0
    ) -> Any:
        """Returns the call's result. `plain` gets only its positional arguments."""
        result = call()
        seconds = min(timeit.repeat(call, number=1, repeat=5))
        start = time.perf_counter()
        expected = plain(*call.args)
        reference_seconds = time.perf_counter() - start
        agrees = _agree(result, expected, tolerance)
        self.append(Step(call.func.__name__, work, seconds, reference_seconds, agrees))
        return result
