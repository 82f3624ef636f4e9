"""One call of a case."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bevops.check.cases.case import OperatorCase
from bevops.check.cases.draw import Draw


@dataclass(frozen=True)
class Sample:
    case: OperatorCase
    dtype: str
    size: int
    seed: int = 0
    strided: bool = False  # with gaps along every axis, and an odd offset

    def inputs(self, convert: Callable[[NDArray[Any], str], Any]) -> list[Any]:
        """`convert` makes a framework's array of a named type."""
        arrays = self.case.make(Draw(self.seed), self.size)
        typed = zip(arrays, self.case.input_dtypes(arrays, self.dtype), strict=True)
        if not self.strided:
            return [convert(array, dtype) for array, dtype in typed]
        return [
            convert(np.pad(array, (1, 0)), dtype)[(slice(1, None),) * array.ndim]
            for array, dtype in typed
        ]
